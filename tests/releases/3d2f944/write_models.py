"""Wrote ``models.tar.xz``, with the release 3d2f944 on the import path.

It holds a folder for each kind of model that ``compare`` could recommend: ``model.joblib``, the rows
``new.csv``, and their ``predictions.csv``. Only the choice of the winner is forced.
"""

import re
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
from thesislib._sharing import sharing

from thesislib.datasets import read_pairs, read_table
from thesislib.prediction import load_model
from thesislib.report import candidates, comparison

CLASSES = np.array(["grant", "refuse", "review", "defer"])
BALANCED_WINNERS = [
    "Kernel ECOC",
    "ECOC, default",
    "ECOC, one-vs-all code, hamming decoder",
    "ECOC, one-vs-one code, loss decoder",
    "ECOC, exhaustive code, instance decoder",
    "ECOC, discriminant code, separability decoder",
    "ECOC, default code, stacked decoder",
    "ECOC, default code, soft-instance decoder",
    "ECOC, one-vs-all code, optimized decoder",
    "ECOC on boosted stumps",
    "WOLC-ECOC",
    "Multinomial regression",
    "Nearest neighbours",
    "Random forest",
    "Histogram boosting",
]


def loans(y, rng):
    """A column of each form that the reader knows."""
    n_rows = len(y)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n_rows), "D")
    frame = {
        "id": [f"L-{row:04}" for row in range(n_rows)],
        "income": [f"${value:,.2f}" for value in 900 * (1 + y + rng.normal(0, 0.3, n_rows))],
        "rate": [f"{value:.1f}%" for value in rng.uniform(1, 9, n_rows)],
        "age": np.where(rng.random(n_rows) < 0.1, "?", rng.integers(18, 80, n_rows)),
        "paid late": np.where(rng.random(n_rows) < 0.2 + 0.6 * (y % 2), "yes", "no"),
        "home": rng.choice(["Rent", "Own", "Shared"], n_rows),
        "opened": days.strftime("%d/%m/%Y"),
        "decision": CLASSES[y],
    }
    return pd.DataFrame(frame)


def save(folder, table, source, winner, new_rows):
    with mock.patch("thesislib.report.ranking.recommend", return_value=winner):
        found = comparison.compare(table, source, 0)
    folder.mkdir()
    (folder / "model.joblib").write_bytes(comparison.final_model(found, table).to_bytes())
    new_rows.to_csv(folder / "new.csv", index=False)
    predictions = load_model(folder).predict(folder / "new.csv", 0.2)
    predictions.to_csv(folder / "predictions.csv", index=False)
    return load_model(folder)


def write_all(out, scratch):
    rng = np.random.default_rng(0)
    new_rows = loans(np.arange(8) % 4, rng).drop(columns="decision")
    new_rows.loc[0, "home"] = "Boat"

    loans(np.arange(48) % 4, rng).to_csv(scratch / "loans.csv", index=False)
    table = read_table(scratch / "loans.csv", "decision")
    for winner in BALANCED_WINNERS:
        save(out / re.sub(r"\W+", "-", winner.lower()), table, None, winner, new_rows)

    # Class weights, sets by class, and subjects.
    visits = loans(np.repeat([0, 1, 2], [70, 20, 20]), rng).assign(branch=np.arange(110) % 10)
    visits.to_csv(scratch / "visits.csv", index=False)
    table = read_table(scratch / "visits.csv", "decision", groups="branch")
    save(out / "imbalanced-groups", table, None, "Kernel ECOC", new_rows.assign(branch=3))

    # Past 2,000 rows, the sets are calibrated on one split.
    loans(np.arange(2100) % 2, rng).to_csv(scratch / "many.csv", index=False)
    table = read_table(scratch / "many.csv", "decision")
    save(out / "split-sets", table, None, "Multinomial regression", new_rows)

    y, ids = np.arange(200) % 3, np.arange(200)
    weak = pd.DataFrame(1.8 * np.eye(3)[y] + rng.normal(size=(200, 3))).add_prefix("x").round(2)
    weak = weak.assign(id=ids, kind=np.where(ids < 30, CLASSES[y], ""))
    strong = pd.DataFrame(6 * np.eye(3)[y] + rng.normal(size=(200, 3))).add_prefix("z").round(2)
    strong = strong.assign(id=ids, kind=np.where(ids >= 140, CLASSES[y], ""))
    weak[:140].to_csv(scratch / "table.csv", index=False)
    strong.to_csv(scratch / "source.csv", index=False)
    paired = read_pairs(scratch / "table.csv", scratch / "source.csv", "kind", "id")
    new_rows = weak[140:148].drop(columns="kind")
    saved = save(out / "taught-through-pairs", paired.table, paired, candidates.DISTILLED, new_rows)
    assert saved.pipeline[-1].used_source_


if __name__ == "__main__":
    with TemporaryDirectory() as out, TemporaryDirectory() as scratch, sharing():
        write_all(Path(out), Path(scratch))
        with tarfile.open(Path(__file__).with_name("models.tar.xz"), "x:xz") as archive:
            for folder in sorted(Path(out).iterdir()):
                archive.add(folder, folder.name)
