"""Wrote ``visits.joblib``, the rows ``visits-new.csv`` and their ``visits-predictions.csv``.

The winner is forced to be the mean of two models, which has the most kinds of parts.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd

from thesislib.datasets import read_table
from thesislib.report import candidates, comparison

HERE = Path(__file__).parent


def visits(y, rng):
    """A column of each form that format 2 added."""
    n_rows = len(y)
    dose = rng.integers(1, 40, n_rows)
    frame = {
        "patient": [f"P{row // 2}" for row in range(n_rows)],
        "weight": [f"{value:.1f} kg" for value in rng.normal(60 + 20 * y, 6)],
        "dose": np.where(dose < 5, "<5", dose),
        "arrived": [f"{hour}:30" for hour in rng.integers(0, 24, n_rows)],
        "postcode": rng.choice(["02116", "10001"], n_rows),
        "outcome": np.array(["-ve", "+ve"])[y],
    }
    return pd.DataFrame(frame)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        training = Path(scratch, "visits.csv")
        visits(rng.permutation([0] * 64 + [1] * 16), rng).to_csv(training, index=False)
        table = read_table(training, "outcome")
    with mock.patch("thesislib.report.ranking.recommend", return_value=candidates.MEAN):
        saved = comparison.final_model(comparison.compare(table), table)
    with (HERE / "visits.joblib").open("xb") as file:
        file.write(saved.to_bytes())
    new_rows = visits(np.arange(8) % 2, rng)
    new_rows.loc[0, ["weight", "dose"]] = "999 kg", "<5"
    new_rows.to_csv(HERE / "visits-new.csv", index=False)
    saved.predict(HERE / "visits-new.csv").to_csv(HERE / "visits-predictions.csv", index=False)
