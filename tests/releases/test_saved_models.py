"""A model that ``compare`` saved in a release still opens, and predicts the same."""

import tarfile
from pathlib import Path

import joblib
import pandas as pd
import pytest

from thesislib.cli import main
from thesislib.prediction import load_model
from thesislib.prediction.saved import VERSION

pytestmark = pytest.mark.usefixtures("released_scikit_learn")

HERE = Path(__file__).parent
MODELS = "3d2f944/models.tar.xz"
with tarfile.open(HERE / MODELS) as archive:
    WINNERS = [member.name for member in archive if member.isdir()]


@pytest.fixture(scope="module")
def models(unpack):
    return unpack(MODELS)


@pytest.mark.parametrize("winner", WINNERS)
def test_each_kind_of_winner_predicts_the_same(models, winner, tmp_path):
    folder, output = models / winner, tmp_path / "predictions.csv"
    command = ["predict", folder / "model.joblib", folder / "new.csv", "--output", output]
    assert main([*map(str, command), "--significance", "0.2"]) == 0
    expected = pd.read_csv(folder / "predictions.csv")
    # The command writes six digits.
    pd.testing.assert_frame_equal(pd.read_csv(output), expected, atol=1e-6, check_dtype=False)


def test_a_model_predicts_the_same_in_python():
    model = load_model(HERE / "3d2f944/loans.joblib")
    found = model.predict(HERE.parent / "datasets/cases/loans-new.csv", 0.02)
    expected = pd.read_csv(HERE / "3d2f944/loans-predictions.csv")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_model_of_format_2_predicts_the_same():
    model = load_model(HERE / "format-2/visits.joblib")
    with pytest.warns(UserWarning, match="unlike the training rows: 1"):
        found = model.predict(HERE / "format-2/visits-new.csv")
    expected = pd.read_csv(HERE / "format-2/visits-predictions.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_every_format_has_a_frozen_model():
    frozen = {joblib.load(path)["version"] for path in HERE.glob("*/*.joblib")}
    assert frozen == set(range(1, VERSION + 1))
