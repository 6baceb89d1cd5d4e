import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from thesislib import ECOCClassifier, StumpAdaBoost
from thesislib.codes import OneVsOneCode, SparseCode
from thesislib.datasets import load_uci
from thesislib.decoders import OptimizedDecoder


def primal_optimum(words, y, code, margin, C):
    """Eq. 3 as it is written: the weights, the margin, and a slack per row and rival."""
    n_classes, length = code.shape
    n = len(y)
    pairs = [(i, p) for i in range(n) for p in range(n_classes) if p != y[i]]
    leads = np.zeros((len(pairs), n_classes, length))
    for k, (i, p) in enumerate(pairs):
        leads[k, p] = -words[i] * code[p]
        leads[k, y[i]] = words[i] * code[y[i]]
    sums = np.kron(np.eye(n_classes), np.ones(length))
    return linprog(
        np.r_[np.zeros(code.size), 0 if margin else -1, np.full(len(pairs), C / n)],
        np.c_[-leads.reshape(len(pairs), -1), np.ones(len(pairs)), -np.eye(len(pairs))],
        np.zeros(len(pairs)),
        np.c_[sums, np.zeros((n_classes, len(pairs) + 1))],
        np.ones(n_classes),
        [(0, abs(m)) for m in code.flat] + [(margin or 0, margin)] + [(0, None)] * len(pairs),
    ).fun


@given(st.integers(0, 10**6), st.integers(3, 5), st.sampled_from([None, 0.6, 1.0]), st.booleans())
@pytest.mark.filterwarnings("ignore:At C=")
def test_the_optimum_is_the_plain_primal_programs(seed, n_classes, C, signs_only):
    rng = np.random.default_rng(seed)
    code = SparseCode(6, n_draws=2, random_state=seed).matrix(n_classes)
    y = np.arange(150) % n_classes
    words = np.tanh(0.6 * code[y] + rng.normal(size=(150, code.shape[1])))
    words = np.sign(words) if signs_only else words
    decoder = OptimizedDecoder(C=C).fit(words, y, code)
    expected = primal_optimum(words, y, code, None if C else 0.1, C or 1)
    assert decoder.risk_ == pytest.approx(expected, abs=1e-7)
    np.testing.assert_allclose(decoder.weights_.sum(axis=1), 1)
    assert decoder.weights_.min() >= 0 and not decoder.weights_[code == 0].any()


def test_the_default_does_not_collapse_where_a_large_c_does():
    data = load_uci("yeast")

    def tied_share(decoder):
        model = ECOCClassifier(StumpAdaBoost(output="sign"), code="one-vs-all", decoder=decoder)
        scores = np.sort(model.fit(data.X, data.y).decision_function(data.X))
        return np.mean(scores[:, -1] == scores[:, -2])

    with pytest.warns(UserWarning, match="margin of Eq. 3 fell to zero"):
        collapsed = tied_share(OptimizedDecoder(C=5))
    assert collapsed > 0.3
    model = ECOCClassifier(StumpAdaBoost(), code="one-vs-all", decoder="optimized").fit(
        data.X, data.y
    )
    scores = np.sort(model.decision_function(data.X))
    assert np.mean(scores[:, -1] - scores[:, -2] < 1e-9) < 0.02
    assert model.score(data.X, data.y) > 0.55


def test_an_unbounded_c_is_refused():
    code = OneVsOneCode().matrix(4)
    with pytest.raises(ValueError, match=r"unbounded at C=0\.3.*1/3"):
        OptimizedDecoder(C=0.3).fit(code, np.arange(4), code)
