"""Multiclass classification with a code and a decoder (section 2.3)."""

from typing import Any, Self

from thesislib._inputs import check_row_weights, check_table, encode_labels
from thesislib.codes._names import CODES, build_code
from thesislib.decoders._names import DECODERS, make_decoder
from thesislib.learners import fit_columns
from thesislib.learners.automatic import automatic_learner
from thesislib.multiclass.base import CodedClassifier


class ECOCClassifier(CodedClassifier):
    """Train one binary classifier per column of a code, and decode their outputs.

    Parameters
    ----------
    estimator : binary classifier, optional
        ``RidgeLogistic()`` by default, without z-scores if X is wide and mostly zero, as word counts
        are. A learner's ``predict_proba`` is used if it has one. Else ``decision_function`` is read
        as log-odds, and a bare ``predict`` as certainty.
    code : str, code object or array of shape (n_classes, n_columns), default="auto"
        "one-vs-all", "one-vs-one", "exhaustive", "minimal", "balanced", "random", "dense",
        "sparse", "discriminant" or "spectral". An array has its rows in sorted order of the labels
        and holds -1, 0 and +1, or only 0 and 1 as in the thesis. "auto" is one-vs-one beside
        one-vs-all for up to 32 classes, and a dense random code above that.
    decoder : str or decoder object, default="auto"
        "hamming", "loss", "instance", "performance", "separability", "fractional",
        "graph-single", "graph-complete", "graph-average", "graph-centroid", "optimized",
        "soft-instance" or "stacked". "auto" mixes the last two.
    n_jobs : int, optional
        Columns trained at once, for a learner other than the built-in ones.
    random_state : int, RandomState or None
        Seeds the code, the decoder and the learner, where their own seed is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
    decoder_ : the fitted decoder

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.

    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(code="exhaustive", decoder="instance").fit(X, y)
    >>> model.code_matrix_.shape, model.predict(X[[0, 60, 120]]).tolist()
    ((3, 3), [0, 1, 2])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "auto",
        decoder: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build the code, train its columns, and fit the decoder on the training code words.

        X is anything that the base learner takes. ``sample_weight`` reaches the rows of each
        column, and the decoder.
        """
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        weights = check_row_weights(sample_weight, len(y))
        decoder = make_decoder(self.decoder, self.random_state)
        learner = automatic_learner(X) if self.estimator is None else self._learner()
        code = build_code(self.code, X, y, self.random_state)
        decoder = self._tune_decoder(decoder, learner, X, y, code)
        columns = fit_columns(learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs)
        self._fit_decoder(classes, code, columns, decoder, X, y, weights)
        return self

    def _tune_decoder(self, decoder: Any, learner: Any, X: Any, y: Any, code: Any) -> Any:
        """A subclass may set the decoder's parameters here, from the training rows."""
        return decoder

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``decoder__h`` and the like also reach a part that was given by name."""
        for part, names in (("code", CODES), ("decoder", DECODERS)):
            choice = params.get(part, getattr(self, part))
            nested = any(name.startswith(f"{part}__") for name in params)
            if nested and isinstance(choice, str) and choice in names:
                params[part] = names[choice]()
        return super().set_params(**params)
