"""Writing ``docs/performance.md``, ``benchmarks/README.md``, their plots, and chapter 11's data."""

from pathlib import Path
from statistics import geometric_mean
from string import Template
from typing import Any

import pandas as pd

from thesisbook.display import COLOURS, MARKERS, legend_above, new_figure, panels
from thesisbook.experiments.learned_metrics import BENCHMARK_FILE

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
RACES = {
    "codes": "Fitting a code",
    "one_vs_one": "One-vs-one",
    "transductive": "Transductive MCCD",
    "instances": "Instance decoding",
    "stumps": "Boosted stumps",
    "bunching": "Bunching.HDA, against a baseline",
}


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g}&nbsp;ms"
    return f"{seconds:.3g}&nbsp;s" if seconds < 200 else f"{seconds / 60:.1f}&nbsp;min"


def _markdown(columns: dict[str, Any]) -> str:
    rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _race_table(found: pd.DataFrame, rival: str) -> str:
    return _markdown(
        {
            "Data": found["case"].str.capitalize(),
            "Ours": found["ours"].map(_duration),
            rival: found["peer"].map(_duration) + ", " + found["fastest"],
            "Ratio": found["ratio"].map("**{:.1f}**".format),
            "Its range": [f"{one.low:.1f} to {one.high:.1f}" for one in found.itertuples()],
            "Check": found["check"],
        }
    )


def _time_table(found: pd.DataFrame, first: str, **titles: str) -> str:
    return _markdown(
        {first: found["case"]} | {titles[name]: found[name].map(_duration) for name in titles}
    )


def _gibibytes(found: pd.DataFrame) -> pd.Series:
    return (found["mebibytes"] / 1024).map("{:.2f} GiB".format)


def _recommended_model(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    race, linear, scale = tables["forest_time"], tables["linear_tables"], tables["kernel_scale"]
    titles = {"ours": "Kernel ECOC", "forest": "Random forest", "lightgbm": "LightGBM"}
    times = {
        title: race[f"{name}_accuracy"].map("{:.1%} in ".format) + race[name].map(_duration)
        for name, title in titles.items()
    }
    ratios = (race["ours"] / race["forest"]).map("**{:.2f}**".format)
    return {
        "forest_time": _markdown({"Data": race["case"], **times, "Ours ÷ forest": ratios}),
        "linear_tables": _markdown(
            {
                "Table": linear["case"],
                "Kernel ECOC": linear["accuracy"].map("{:.1f}%".format),
                "Multinomial": linear["multinomial"].map("{:.1f}%".format),
            }
        ),
        "kernel_growth": f"{scale['seconds'][1] / scale['seconds'][0]:.1f}",
        "kernel_scale": _markdown(
            {
                "Table": scale["case"],
                "Time": scale["seconds"].map(_duration),
                "Peak memory": _gibibytes(scale),
                "Pickle": scale["pickle"].map("{:,.0f}&nbsp;MB".format),
                "Accuracy": scale["accuracy"].map("{:.1%}".format),
            }
        ),
    }


def _save(figure: Any, name: str, folder: Path = HERE) -> None:
    figure.savefig(
        folder / f"performance-{name}.png", dpi=130, facecolor="white", metadata={"Software": None}
    )


def _ratio_plot(tables: dict[str, pd.DataFrame]) -> None:
    figure, ax = new_figure(height=2.6)
    for row, name in enumerate(RACES):
        ratios = tables[name]["ratio"]
        ax.plot(ratios, [row] * len(ratios), "o", color=COLOURS[0], alpha=0.7)
    ax.set_yticks(range(len(RACES)), RACES.values())
    ax.set(xscale="log", ylim=(len(RACES) - 0.5, -0.5))
    ax.set_xlabel("Times as fast as the fastest peer (one dot per data set)")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.axvline(1, color="grey", linewidth=1)
    _save(figure, "ratios")


def _growth_plot(found: pd.DataFrame, measure: str, label: str) -> None:
    figure, axes = panels(["Rows", "Features", "Classes"], "Size", label, height=3.2, sharey=True)
    for k, (name, own) in enumerate(found.groupby("case")):
        style = {
            "color": COLOURS[k % 7],
            "marker": MARKERS[k % 8],
            "linestyle": "-" if k < 7 else "--",
        }
        for ax, axis in zip(axes, ("rows", "features", "classes"), strict=True):
            line = own[own["axis"] == axis]
            ax.loglog(
                line["size"],
                line[measure].clip(lower=1e-3),
                label=name.removesuffix("Classifier"),
                **style,
            )
            sizes = sorted(set(found.loc[found["axis"] == axis, "size"]))
            ax.set_xticks(sizes, map(str, sizes))
            ax.set_xticks([], minor=True)
            ax.yaxis.set_major_formatter("{x:g}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    _save(figure, measure)


def _change_plot(found: pd.DataFrame) -> None:
    titles = {"add": "Add a class", "remove": "Remove a class", "refit": "Refit"}
    figure, axes = panels(
        list(titles.values()), "Classes present", "Seconds", height=2.4, sharey=True
    )
    for k, (name, own) in enumerate(found.groupby("case", sort=False)):
        for ax, column in zip(axes, titles, strict=True):
            ax.semilogy(
                own["classes"], own[column], color=COLOURS[k], marker=MARKERS[k], label=name
            )
            ax.yaxis.set_major_formatter("{x:g}")
    legend_above(figure, axes[0])
    _save(figure, "online", DOCS)


def _online_model(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    peers, changes, stream = (
        tables[name] for name in ("stream_peers", "class_changes", "long_stream")
    )
    _change_plot(changes)
    last = changes[changes["classes"] == changes["classes"].max()]
    cells = peers["accuracy"].map("{:.1f}% in ".format) + peers["seconds"].map(_duration)
    by_set = {name.capitalize(): own for name, own in cells.groupby(peers["dataset"])}
    times = {"add": "Add the last class", "remove": "Remove it", "refit": "Refit"}
    return {
        "stream_peers": _markdown({"Method": peers["case"].unique(), **by_set}),
        "class_changes": _markdown(
            {"Code": last["case"]}
            | {title: last[name].map(_duration) for name, title in times.items()}
            | {"Refit ÷ add": (last["refit"] / last["add"]).map("**{:.1f}**".format)}
        ),
        "long_stream": _markdown(
            {
                "Rows so far": stream["case"].map("{:,}".format),
                "Time": stream["seconds"].map(_duration),
                "Peak memory": stream["mebibytes"].map("{:,.0f}&nbsp;MiB".format),
                "Pickle": stream["pickle"].map("{:.1f}&nbsp;MB".format),
                "Accuracy": stream["accuracy"].map("{:.1%}".format),
            }
        ),
    }


def _trade_plot(found: pd.DataFrame) -> None:
    names = list(found["dataset"].unique())
    figure, axes = panels(
        [name.capitalize() for name in names], "Seconds", "Accuracy (%)", columns=2
    )
    for k, (method, own) in enumerate(found.groupby("case", sort=False)):
        for ax, one in zip(axes, own.itertuples(), strict=True):
            style = {"color": COLOURS[k], "marker": MARKERS[k], "linestyle": "", "markersize": 7}
            ax.semilogx(one.seconds, one.accuracy, label=method, **style)
    for ax in axes:
        ax.set_xlim(found["seconds"].min() / 2, found["seconds"].max() * 2)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.margins(y=0.12)
    legend_above(figure, axes[0], 3)
    _save(figure, "jobs", DOCS)


def _whole_jobs(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    found, spread = tables["whole_jobs"], pd.concat([tables["threads"], tables["cluster"]])
    _trade_plot(found)

    def by_set(cells: pd.Series) -> str:
        groups = cells.groupby(found["dataset"], sort=False)
        columns = {name.capitalize(): own for name, own in groups}
        return _markdown({"Method": found["case"].unique(), **columns})

    return {
        "whole_jobs": by_set(
            found["accuracy"].map("{:.1f}% in ".format) + found["seconds"].map(_duration)
        ),
        "latency": by_set(found["latency"].map(_duration)),
        "spread": _markdown(
            {
                "Fit": spread["case"],
                "On one core": spread["local"].map(_duration),
                "Spread": spread["seconds"].map(_duration),
                "Largest difference in the outputs": spread["gap"].map("{:.1g}".format),
            }
        ),
    }


def _budgets(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    found = pd.concat([tables[name] for name in ("book", "quick_book")])
    minutes = found["seconds"].map(lambda seconds: f"{seconds / 60:.1f}&nbsp;min")
    by_chapter = found[found["parts"] != ""]
    return {
        "book": _markdown({"Run": found["case"], "Time": minutes}),
        "book_parts": _markdown(
            {"Run": by_chapter["case"], "Seconds by chapter": by_chapter["parts"]}
        ),
    }


def _commands_table(found: pd.DataFrame) -> str:
    return _markdown(
        {
            "Command": found["case"],
            "Time": found["seconds"].map(_duration),
            "Under 3d2f944": found["released"].map(_duration),
            "Ratio": (found["seconds"] / found["released"]).map("**{:.2f}**".format),
        }
    )


def _release_table(found: pd.DataFrame) -> str:
    ratios = found.assign(ratio=found["seconds"] / found["released"]).groupby("case", sort=False)
    worst = found.loc[ratios["ratio"].idxmax()]
    return _markdown(
        {
            "Estimator": worst["case"].map("`{}`".format),
            "Ratio": ratios["ratio"].agg(geometric_mean).map("**{:.2f}**".format),
            "Highest": ratios["ratio"].max().map("{:.2f}".format),
            "Which is on": worst["dataset"],
        }
    )


def _machines(results: dict[str, Any]) -> str:
    names = pd.Series({f"`{name}`": found["machine"] for name, found in results.items()})
    parts = {machine: ", ".join(own.index) for machine, own in names.groupby(names)}
    return _markdown({"Machine": parts.keys(), "Parts that it ran": parts.values()})


def write(results: dict[str, Any]) -> None:
    tables = {name: pd.DataFrame(found["records"]) for name, found in results.items()}
    shuttle, jobs = tables["shuttle"], tables["jobs"]["seconds"]
    large = pd.concat(
        [tables["large"].rename(columns={"multinomial": "peer"}), tables["most_classes"]]
    )
    long, many, speakers = tables["long_codes"], tables["many_classes"], tables["speakers"]
    rivals = dict.fromkeys(RACES, "Fastest peer") | {"bunching": "Baseline"}
    parts = {name: _race_table(tables[name], rival) for name, rival in rivals.items()}
    parts |= _recommended_model(tables)
    parts |= _online_model(tables) | _whole_jobs(tables) | _budgets(tables)
    parts |= {f"{name}_mean": f"{geometric_mean(tables[name]['ratio']):.1f}" for name in RACES}
    parts |= {
        "machines": _machines(results),
        "shuttle": _markdown(
            {
                "Model": shuttle["case"],
                "5,800 rows": shuttle["small"].map(_duration),
                "58,000 rows": shuttle["seconds"].map(_duration),
                "Growth": (shuttle["seconds"] / shuttle["small"]).map("**{:.1f}**".format),
                "Peak memory": _gibibytes(shuttle),
            }
        ),
        "large": _markdown(
            {
                "Table": large["case"],
                "Fit": large["seconds"].map(_duration),
                "Peak memory": _gibibytes(large),
            }
            | {
                name.capitalize(): large[name].map("{:.1%}".format)
                for name in ("accuracy", "peer", "centroid")
            }
        ),
        "long_codes": _markdown(
            {
                "Table and code": long["case"],
                "Fit": long["seconds"].map(_duration),
                "Peak memory": _gibibytes(long),
                "Pickle": long["pickle"].map("{:.1f}&nbsp;MB".format),
                "X": long["data"].map("{:.2f}&nbsp;MB".format),
                "Accuracy": long["accuracy"].map("{:.1%}".format),
                "Multinomial": long["multinomial"].map("{:.1%}".format),
            }
        ),
        "many_classes": _markdown(
            {
                "Classes": many["case"],
                "Labels per set": many["size"].map("{:.2f}".format),
                "Coverage": many["coverage"].map("{:.1%}".format),
                "Fit": many["seconds"].map(_duration),
            }
        ),
        "speakers": _markdown(
            {
                "Method": speakers["case"],
                "Mean coverage": speakers["coverage"].map("{:.1%}".format),
                "One draw in 20 is below": speakers["low"].map("{:.1%}".format),
                "Labels per set, of 11": speakers["size"].map("{:.1f}".format),
            }
        ),
        "against_release": _release_table(tables["against_release"]),
        "first_fit": f"{tables['compiling']['seconds'][1] / tables['compiling']['seconds'][0]:.1f}",
        "table_commands": _commands_table(tables["table_commands"]),
        "predict_memory": f"{tables['table_commands']['mebibytes'][0] / 1024:.2f}",
        "commands": _time_table(tables["jobs"], "Command", seconds="Time"),
        "speed_up": f"{jobs[0] / jobs[1]:.2f}",
        "compiling": _time_table(
            tables["compiling"], "A process that fits", seconds="After installing", small="Later"
        ),
    }
    unseen = tables["unseen_tables"].rename(columns={"case": "method"})
    unseen.to_csv(BENCHMARK_FILE, index=False)
    _ratio_plot(tables)
    _growth_plot(tables["growth"], "seconds", "Fit and predict (seconds)")
    _growth_plot(
        tables["growth"].assign(mebibytes=lambda one: one["mebibytes"].clip(lower=1)),
        "mebibytes",
        "Added memory (MiB)",
    )
    pages = {
        "performance.template": DOCS / "performance.md",
        "README.template": HERE / "README.md",
    }
    for name, page in pages.items():
        template = Template((HERE / name).read_text(encoding="utf-8"))
        page.write_text(template.substitute(parts), encoding="utf-8")
