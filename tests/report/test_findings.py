"""The rule that picks the recommendation, and the tables on which a report could mislead."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from thesislib.datasets import LabelledTable, read_table
from thesislib.datasets.uci import uci_path
from thesislib.display import text
from thesislib.report import candidates, comparison, ranking, sections
from thesislib.report.candidates import BASELINE, DEFAULT, FIRST_CHOICE

FIRST = np.array([80.0, 70, 90, 75, 85])
WOBBLE = np.array([2.0, -2, 2, -2, 0])  # its corrected standard error is 2 √0.45 = 1.34


@pytest.mark.parametrize(
    ("rivals", "expected"),
    [
        ({"A": FIRST}, FIRST_CHOICE),
        ({"A": FIRST - 5}, FIRST_CHOICE),
        ({"A": FIRST + WOBBLE + 1.3}, FIRST_CHOICE),
        ({"A": FIRST + WOBBLE + 1.4}, "A"),
        ({"A": FIRST + 1e-13}, FIRST_CHOICE),
        ({"A": FIRST + 1, "B": FIRST + 2}, "B"),
        ({"A": FIRST + 1, "Barred": FIRST + 9}, "A"),
    ],
)
def test_a_rival_must_lead_by_a_standard_error(rivals, expected):
    gains = pd.DataFrame({**rivals, FIRST_CHOICE: FIRST})
    assert ranking.recommend(gains, gains.columns.drop("Barred", errors="ignore")) == expected


@pytest.mark.parametrize(("extra", "said"), [(0, "20 rows each"), (5, "from 20 to 25 rows")])
def test_the_report_gives_the_sizes_of_the_classes(extra, said, tmp_path, monkeypatch):
    labels, shown = ["a", "b"] * 20 + ["b"] * extra, []
    sizes = np.random.default_rng(0).random(len(labels))
    pd.DataFrame({"size": sizes, "kind": labels}).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(text, "_show", shown.append)
    sections.reading(read_table(tmp_path / "t.csv", "kind"), "t.csv")
    assert f"The classes have {said}." in shown[0]


@pytest.fixture
def report(monkeypatch):
    """Compare a few of the candidates. Returns the findings, and the opening verdict."""
    whole, names = candidates.make_plan, [FIRST_CHOICE, candidates.MULTINOMIAL, BASELINE]

    def short_plan(*size):
        models = {name: steps for name, steps in whole(*size).models.items() if name in names}
        return candidates.Plan({"auto": ["auto"]}, models, {})

    def run(table, metric="", source=None, also=()):
        names.extend(also)
        found, shown = comparison.compare(table, source, 0, metric), []
        monkeypatch.setattr(text, "_show", shown.append)
        sections.verdict(found, table)
        return found, " ".join(shown)

    monkeypatch.setattr(candidates, "make_plan", short_plan)
    return run


def test_a_rare_class_is_found_and_covered(report):
    yeast = read_table(uci_path("yeast"), "class")
    rare = yeast.y.value_counts().pipe(lambda sizes: sizes.index[sizes == 51][0])
    found, _ = report(LabelledTable(yeast.X, yeast.y.where(yeast.y == rare, "other"), []))
    row = found.tables["classes"].loc[rare]
    assert found.metric == ranking.BALANCED
    assert row["rows"] == 51 and row["recall"] > 60 and row["coverage"] > 80
    scores = found.tables["ranking"].loc[BASELINE, ["balanced accuracy", "accuracy"]]
    assert scores.tolist() == pytest.approx([50, 100 * 1433 / 1484], abs=0.01)


def test_groups_give_the_score_for_new_speakers(report):
    mixed, _ = report(read_table(uci_path("vowel"), "class", drop="speaker"))
    apart, _ = report(read_table(uci_path("vowel"), "class", groups="speaker"))
    assert mixed.tables["ranking"]["accuracy"].max() > 90
    assert apart.tables["ranking"]["accuracy"].max() < 75
    assert apart.tables["prediction-sets"].loc[0.1, "coverage"] > 0.85


def noise(n_classes=2):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=list("abc"))
    return LabelledTable(X, pd.Series(np.arange(120) % n_classes).astype(str), [])


def test_noise_is_called_noise_and_a_leak_a_leak(report):
    found, verdict = report(noise())
    assert (
        "Nothing clearly beats always answering" in verdict
        and "gives the class away" not in verdict
    )
    table = noise()
    table.X["refund"] = table.y.map({"0": "paid", "1": "none"})
    found, verdict = report(table, source=noise())
    assert "gives the class away: “refund”" in verdict and "clearly beat" not in verdict
    assert "The source gives no sign of helping" in verdict and "95% interval" in verdict
    assert found.tables["features"].index[0] == "refund"


def test_log_loss_ranks_the_lowest_first(report):
    found, verdict = report(
        read_table(uci_path("iris"), "class"), "log-loss", also=[candidates.ONE_VS_ONE]
    )
    losses = found.tables["ranking"]["log-loss"]
    assert losses.dropna().is_monotonic_increasing and np.isnan(losses[candidates.ONE_VS_ONE])
    assert losses[BASELINE] == pytest.approx(np.log(3)) and "clearly beat" not in verdict
    assert found.tables["ranking"].loc[DEFAULT, comparison.OVER_BASELINE] > 0.5


def test_a_class_that_one_group_holds_alone(report):
    table = noise(3)
    groups = pd.Series(np.arange(120) // 12, name="site").mask(table.y == "2", 99).astype(str)
    found, _ = report(LabelledTable(table.X, table.y, [], groups))
    assert found.tables["classes"].loc["2", ["rows", "recall"]].tolist() == [40, 0]
    with pytest.raises(ValueError, match="has 3 groups"):
        report(LabelledTable(table.X, table.y, [], table.y))


def test_folds_that_agree_by_luck_still_get_an_interval():
    # 225 rows count as 100, once the overlap of the folds is allowed for.
    found = ranking.means(pd.DataFrame({"A": [60.0] * 5}), ranking.ACCURACY, np.array([125, 100]))
    expected = binomtest(60, 100).proportion_ci(method="wilson")
    assert found.loc["A"].tolist() == pytest.approx([60, 100 * expected.low, 100 * expected.high])


def test_long_names_of_classes_stay_apart():
    names = [
        f"Request for maintenance, {kind} (sent on to the regional office)" for kind in ("A", "B 2")
    ]
    assert sections.short_names(names) == ["…A…", "…B 2…"]
    assert sections.short_names(["x" * 50, "x" * 50 + " y"]) == ["x" * 50, "x" * 50 + " y"]
