import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from thesislib import cli
from thesislib.datasets import TableError, read_pairs
from thesislib.prediction import load_model
from thesislib.prediction.paired import WithPairs


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Items 0 to 29 have a label in both files, 30 to 229 in neither, and the rest in the source."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    ids = np.arange(300)
    names = np.array(["Low", "Mid", "High"])[y]
    weak = np.hstack([2.2 * np.eye(3)[y], np.zeros((300, 57))]) + rng.normal(size=(300, 60))
    table = pd.DataFrame(weak).add_prefix("x").assign(id=ids, kind=np.where(ids < 30, names, ""))
    source = pd.DataFrame(6 * np.eye(3)[y] + rng.normal(size=(300, 3))).add_prefix("z").round(6)
    source = source.assign(ID=ids * 1.0, Kind=np.where((ids < 30) | (ids >= 230), names, ""))
    source["Kind"] = source["Kind"].str.lower()
    table[:230].sample(frac=1, random_state=0).to_csv("table.csv", index=False)
    source[:229:-1].pipe(lambda end: pd.concat([end, source[:228]])).to_csv(
        "source.csv", index=False
    )
    table[230:].drop(columns="kind").to_csv("new.csv", index=False)
    return table, source, names


def test_rows_are_joined_by_id_and_not_by_order(files):
    table, source, _ = files
    paired = read_pairs("table.csv", "source.csv", "kind", "id")
    in_table, in_source = paired.pairs
    ids = pd.Index(table["x0"].round(9)).get_indexer(in_table["x0"].round(9))
    assert sorted(ids) == list(range(30, 228)) and "id" not in in_table
    np.testing.assert_allclose(in_table, table.loc[ids, in_table.columns])
    np.testing.assert_allclose(in_source, source.loc[ids, in_source.columns])
    assert set(paired.source.y) == {"Low", "Mid", "High"}
    assert "not in the source: 2, such as" in paired.notes[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, s: (t, pd.concat([s, s[:1]])), "several rows for an id"),
        (lambda t, s: (t[:30], s), "Every row of table.csv has a label"),
        (lambda t, s: (t, s.assign(ID=[f"p{k}" for k in s.index])), "No unlabelled row.*p0"),
        (lambda t, s: (t, s.drop(columns="ID")), "source.csv.*no column 'id'"),
        (lambda t, s: (t, s.assign(Kind=np.arange(300) % 2)), "shares no class"),
    ],
)
def test_files_that_cannot_be_paired(files, change, message):
    for frame, name in zip(change(*files[:2]), ("table.csv", "source.csv"), strict=True):
        frame.to_csv(name, index=False)
    with pytest.raises(TableError, match=message):
        read_pairs("table.csv", "source.csv", "kind", "id")


def test_held_out_subjects_leave_the_source_and_the_pairs(files):
    files[0][:230].assign(family=np.arange(230) % 30).to_csv("table.csv", index=False)
    paired = read_pairs("table.csv", "source.csv", "kind", "id", groups="family")
    sizes = []

    class Spy(KNeighborsClassifier):
        def fit(self, X, y):
            sizes.append(X.shape)
            return super().fit(X, y)

    WithPairs(Spy(3), paired).fit(paired.table.X[:21], paired.table.y[:21])
    n_pairs = sum(item % 30 < 21 for item in range(30, 228))
    # The last fit calibrates the one before it.
    assert sizes[-3:-1] == [(70 + 21, 3), (21 + n_pairs, 60)]


def test_files_as_people_save_them(files):
    table, source, _ = files
    numbers = {"Low": 0.0, "Mid": 1.0, "High": 2.0}
    table = table[:230].assign(kind=table["kind"].map(numbers), site=np.arange(230) % 7)
    table["id"] = table["id"].astype(object).mask(table.index >= 220, "N/A")
    visit = table[:1].assign(kind=np.nan, site=99)
    pd.concat([visit, visit, table]).rename(columns={"id": "index"}).to_csv(
        "table.csv", index=False
    )
    source = source.assign(
        Kind=np.arange(300) % 3, leak=np.arange(300) % 3, site=np.arange(300) % 7
    )
    source["ID"] = source["ID"].astype(object).mask(source.index == 299, "N/A")
    source.rename(columns={"ID": "index"}).to_csv("source.csv", index=False)

    paired = read_pairs("table.csv", "source.csv", "kind", "index", drop="leak,x1", groups="site")
    assert list(paired.source.X) == ["z0", "z1", "z2"] and "x1" not in paired.table.X
    assert set(paired.source.y) == set(paired.table.y)
    assert len(paired.pairs[0]) == 1 + 190 and "not used: 1." in paired.notes[1]
    in_table, in_source, in_pairs = paired.subjects
    assert in_table[0] == in_pairs[0] == in_source[0] == in_source[294] != in_source[1]


def test_from_two_files_to_predictions(files, capsys):
    command = ["compare", "table.csv", "--target", "kind", "--pairs-on", "id", "--jobs", "1"]
    assert cli.main(command) == 1
    assert "Name that file in --source" in capsys.readouterr().err
    assert cli.main([*command, "--source", "source.csv"]) == 0
    page = Path("_build/report.html").read_text(encoding="utf-8")
    assert "The recommended model learns from it" in page
    gains = pd.read_csv("_build/results/source-gain.csv", index_col=0, encoding="utf-8-sig")
    assert gains["folds that used the source"].tolist() == [5, 0, 0]
    assert gains.loc["Shuffled pairs", "lead over no source"] == 0

    saved = load_model("_build")
    predicted = saved.predict("new.csv").set_index("id")["prediction"]
    assert np.mean(predicted == files[2][230:]) > 0.8
    assert b"PairedTables" not in pickle.dumps(saved)
