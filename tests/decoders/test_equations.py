"""Each decoder against a literal version of its definition, in the thesis's 0/1 notation."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from thesislib import codes, decoders
from thesislib.decoders._names import DECODERS, make_decoder


def thesis_notation(words, code):
    return (words + 1) / 2, (code + 1) // 2


def literal_distances(f, M, W, loss):
    term = {"square": lambda p, m: (p - m) ** 2, "hamming": lambda p, m: (p > 0.5) != m}[loss]
    return np.array(
        [
            [sum(W[k, b] * term(row[b], M[k, b]) for b in range(len(row))) for k in range(len(M))]
            for row in f
        ]
    )


@pytest.mark.parametrize(("name", "loss"), [("hamming", "hamming"), ("loss", "square")])
def test_definitions_7_and_8(noisy, name, loss):
    words, y, code = noisy
    expected = literal_distances(*thesis_notation(words, code), np.ones(code.shape), loss)
    assert_allclose(-make_decoder(name).fit(words, y, code).decision_function(words), expected)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("hamming", [0 + 1 + 0.5, 1 + 0.5 + 0, 0.5 + 0 + 1]),
        ("linear", [-0.5 + 0.2, 0.5 - 1, -0.2 + 1]),
        ("exponential", np.exp([[-0.5, 0.2, 0], [0.5, 0, -1], [0, -0.2, 1]]).sum(axis=1)),
        ("square", [0.25**2 + 0.6**2 + 0.25, 0.75**2 + 0.25, 0.25 + 0.4**2 + 1]),
    ],
)
def test_zeros_in_the_code_by_hand(loss, expected):
    code = codes.OneVsOneCode().matrix(3)
    decoder = decoders.LossDecoder(loss).fit(code, [0, 1, 2], code)
    assert_allclose(-decoder.decision_function([[-0.5, 0.2, -1]])[0], expected)


@pytest.mark.parametrize("loss", ["square", "hamming"])
@pytest.mark.parametrize("kind", [decoders.PerformanceDecoder, decoders.SeparabilityDecoder])
def test_equations_4_1_to_4_3_with_definitions_18_and_19(noisy, kind, loss):
    words, y, code = noisy
    f, M = thesis_notation(words, code)
    right = ((f > 0.5) == M[y]).astype(int)
    H = np.zeros(M.shape)
    for k, b in np.ndindex(M.shape):
        inside = right[y == k, b]
        outside = right[y != k, b]
        pairs = sum(p * q - (1 - p) * (1 - q) for p in inside for q in outside)
        H[k, b] = inside.mean() if kind is decoders.PerformanceDecoder else max(0, pairs)
    W = H / H.sum(axis=1, keepdims=True)
    decoder = kind(loss).fit(words, y, code)
    assert_allclose(decoder.weights_, W)
    assert_allclose(-decoder.decision_function(words), literal_distances(f, M, W, loss))


@pytest.mark.parametrize("reading", ["printed", "derived"])
@pytest.mark.parametrize("h", [0.3, 10])
def test_algorithm_2(noisy, reading, h):
    words, y, code = noisy
    f, M = thesis_notation(words, code)
    rows = np.arange(len(y))
    plain = literal_distances(f, M, np.ones(M.shape), "square")
    rival = np.array([min(set(range(4)) - {y[i]}, key=lambda k: plain[i, k]) for i in rows])

    def ratio(W):
        distances = literal_distances(f, M, W, "square")
        return distances[rows, y].sum() / distances[rows, rival].sum()

    W = np.full(M.shape, 1 / 7)
    ratios = [ratio(W) + 0.002, ratio(W)]
    while ratios[-2] - ratios[-1] > 0.001:
        F = np.zeros(M.shape)
        for i, b in np.ndindex(f.shape):
            F[y[i], b] += (f[i, b] - M[y[i], b]) ** 2
            against = y[i] if reading == "printed" else rival[i]
            F[rival[i], b] -= ratios[-1] * (f[i, b] - M[against, b]) ** 2
        W = np.exp(-F / h) / np.exp(-F / h).sum(axis=1, keepdims=True)
        ratios.append(ratio(W))

    decoder = decoders.FractionalDecoder(h, reading=reading).fit(words, y, code)
    assert_allclose(decoder.weights_, W)
    assert_allclose(decoder.ratio_history_, ratios[1:])


def test_inner_folds_reject_an_h_that_collapses():
    rng = np.random.default_rng(0)
    code = codes.ExhaustiveCode().matrix(5)
    y = np.arange(300) % 5
    words = np.tanh(0.5 * code[y] + rng.normal(size=(300, 15)))
    assert decoders.FractionalDecoder([1e-6, 100]).fit(words, y, code).h_ == 100
    words[:, 3:] = rng.uniform(-1, 1, (300, 12))
    words[:, [1, 3, 7]] = code[y][:, [1, 3, 7]]
    words[:, [2, 4]] = code[y][:, [2, 4]]
    assert decoders.FractionalDecoder([10, 1e9]).fit(words, y, code).h_ == 10


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "centroid"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_algorithm_3(noisy, linkage, layout):
    words, y, code = noisy
    X = np.random.default_rng(2).normal(size=(len(y), 3)) + y[:, None]

    def between(a, b):
        if linkage == "centroid":
            return np.linalg.norm(X[y == a].mean(axis=0) - X[y == b].mean(axis=0))
        pairs = [np.linalg.norm(p - q) for p in X[y == a] for q in X[y == b]]
        return {"single": min, "complete": max, "average": np.mean}[linkage](pairs)

    costs = [
        np.mean(
            [between(a, b) for a in np.flatnonzero(column > 0) for b in np.flatnonzero(column < 0)]
        )
        for column in code.T
    ]
    decoder = decoders.GraphDecoder(linkage).fit(words, y, code, X=layout(X))
    assert_allclose(decoder.cut_costs_, costs)
    expected = literal_distances(*thesis_notation(words, code), np.tile(costs, (4, 1)), "square")
    assert_allclose(-decoder.decision_function(words) * sum(costs), expected)


@pytest.mark.parametrize("n_classes", [3, 7, 9])
def test_definitions_15_and_16(n_classes):
    rng = np.random.default_rng(n_classes)
    code = codes.ExhaustiveCode().matrix(n_classes)
    y = rng.integers(0, n_classes, 120)
    words = np.tanh(0.2 * code[y] + rng.normal(size=(120, code.shape[1])))
    decoder = decoders.InstanceDecoder().fit(words[:80], y[:80], code)
    for query, scores in zip(words, decoder.decision_function(words), strict=True):
        distances = ((words[:80] > 0) != (query > 0)).sum(axis=1)
        votes = Counter(y[:80][distances == distances.min()])
        assert_allclose(scores, [votes[k] / votes.total() for k in range(n_classes)])


@pytest.mark.parametrize("name", sorted(set(DECODERS) - {"fractional"}))
def test_weights_count_as_repeated_rows(noisy, name):
    words, y, code = noisy
    repeats = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), repeats)
    weighted = make_decoder(name).fit(words, y, code, X=words, sample_weight=repeats)
    repeated = make_decoder(name).fit(words[rows], y[rows], code, X=words[rows])
    if name == "optimized":
        # Many weight matrices are optimal, so only the optimum itself can agree.
        assert weighted.risk_ == pytest.approx(repeated.risk_, abs=1e-7)
        return
    assert_allclose(weighted.decision_function(words), repeated.decision_function(words), atol=1e-6)


@pytest.mark.parametrize("name", sorted(DECODERS))
@pytest.mark.parametrize("code", [codes.OneVsOneCode(), codes.SparseCode(random_state=0)])
def test_ternary_codes_and_a_class_with_no_rows(name, code):
    matrix = code.matrix(5)
    y = np.arange(80) % 4
    words = 0.9 * matrix[y] + np.random.default_rng(0).uniform(-0.1, 0.1, matrix[y].shape)
    decoder = make_decoder(name).fit(words, y, matrix, X=words)
    assert np.isfinite(decoder.decision_function(words)).all()
    assert (decoder.predict(words) == y).all()


def test_bad_arguments_name_their_cause(noisy):
    words, y, code = noisy
    with pytest.raises(ValueError, match="7 columns"):
        decoders.LossDecoder().fit(words[:, :3], y, code)
    with pytest.raises(ValueError, match="from 0 to 3"):
        decoders.LossDecoder().fit(words, y + 1, code)
    with pytest.raises(ValueError, match="-1 for one side"):
        decoders.LossDecoder().fit(words, y, code > 0)
    with pytest.raises(ValueError, match="needs the features"):
        decoders.GraphDecoder().fit(words, y, code)
    with pytest.raises(ValueError, match="h must be"):
        decoders.FractionalDecoder([1, 0]).fit(words, y, code)
    with pytest.raises(ValueError, match="loss 'linear'"):
        decoders.FractionalDecoder(loss="linear").fit(words, y, code)
