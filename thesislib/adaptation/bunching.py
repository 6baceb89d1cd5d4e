"""Bunching.HDA (Algorithm 7): every domain is mapped into one code space."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from thesislib._parameters import check_count, check_fraction, check_positive
from thesislib.adaptation.base import AdaptationClassifier, cross_fitted_factor
from thesislib.adaptation.descent import Descent, divergence, improve_maps
from thesislib.adaptation.domains import Scaling, Table, column_labels, source_table
from thesislib.adaptation.rules import check_rule, fit_rule
from thesislib.codes._names import build_code, settle_auto
from thesislib.decoders.base import class_sums, settle_ties
from thesislib.decoders.temperature import learn_inverse_temperature
from thesislib.multiclass.base import column_names


def improve_code(maps: Sequence[Descent], reference: np.ndarray, alpha: float) -> np.ndarray:
    """IMPROVE-C (Proposition 2): blend the reference with each class's mean logits."""
    y = np.concatenate([one.y for one in maps])
    logits = np.concatenate([one.logits for one in maps])
    means = class_sums(logits, y, 1 / np.bincount(y)[y], len(reference))
    return (alpha * reference + means) / (1 + alpha)


class _Solution(NamedTuple):
    """The end of Algorithm 7 at one α: a map per domain, the class logits, and the histories."""

    maps: Sequence[Descent]
    code: np.ndarray
    objectives: np.ndarray
    losses: np.ndarray


def _alternate(
    maps: Sequence[Sequence[Descent]],
    reference: np.ndarray,
    alphas: Sequence[float],
    n_rounds: int,
    n_steps: int,
) -> list[_Solution]:
    """Run Algorithm 7 for every α at once. ``maps`` has a row per α, and a column per domain."""
    labels = np.concatenate([one.y for one in maps[0]])

    def objective(own: Sequence[Descent], code: np.ndarray, alpha: float) -> float:
        drift = divergence(code, reference)[labels].sum()
        return sum(one.loss(code) for one in own) + alpha * drift

    codes = [reference] * len(alphas)
    objectives, losses = [list(map(objective, maps, codes, alphas))], []
    for _ in range(n_rounds):
        losses.append([improve_maps(domain, codes, n_steps) for domain in zip(*maps, strict=True)])
        codes = [improve_code(own, reference, a) for own, a in zip(maps, alphas, strict=True)]
        objectives.append(list(map(objective, maps, codes, alphas)))
    return list(map(_Solution, maps, codes, np.transpose(objectives), np.swapaxes(losses, 0, 2)))


class BunchingClassifier(TransformerMixin, AdaptationClassifier):
    """Map the target and any sources into a code space, and move the code words to meet them.

    It minimises Eq. 6.4 by Algorithm 7, except that IMPROVE-C is given the new maps, so that the
    objective never rises. With no sources it is plain Bunching. A source reaches the target's map
    through the code words alone: always compare with a fit that has no source.

    Parameters
    ----------
    code : str, code object or array, default="auto"
        The reference code, as for :class:`ECOCClassifier`. "auto" is one-vs-all, whose columns
        suit linear maps best.
    alpha : float, default=1.0
        How firmly the code words are held to the reference.
    rule : "prototype", "nearest", "target-biased" or a classifier, default="prototype"
        The nearest code word (Eq. 6.5), the nearest projected row, or a classifier trained on the
        projected rows. "target-biased" is naive Bayes under TrAdaBoost, which discounts the source
        rows that it gets wrong (section 8.2). "nearest" and a classifier give their own probabilities.
    reference : (float, float), default=(-4.0, 4.0)
        The logits that stand for the code's two sides. A zero in the code lies halfway.
    ridge : float or "auto", default="auto"
        A penalty ``ridge * |T|^2`` on each map, against overfitting. "auto" is the domain's number
        of features over 50. The thesis has none, which is ``ridge=0``.
    standardize : bool, default=True
        Whether each domain's features become z-scores.
    fit_intercept : bool, default=True
    n_rounds : int, default=50
        Rounds of the outer loop.
    n_steps : int, default=10
        Gradient steps per map in each round.
    beta : float, default=0.5
        The factor by which backtracking shortens a step.
    calibrate : bool, default=True
        Whether to scale the prototype rule's probabilities, so that they are as sure as they are
        right on held-out rows. That takes up to five more fits on the target alone.
    random_state : int, RandomState or None
        Seeds the code and a classifier given as ``rule``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
    code_words_ : ndarray of shape (n_classes, n_columns)
        The learnt :math:`\\sigma(Cy)` of each class.
    projections_ : list of ndarray of shape (n_samples, n_columns)
        The training rows of the target, then of each source, in the code space.
    objective_history_ : ndarray of shape (n_rounds + 1,)
        Eq. 6.4 with the penalty, at the start and after each round.
    loss_history_ : ndarray of shape (n_domains, n_rounds, n_steps + 1)
        Each domain's loss at the start of a round, and after each step.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    chapter 6.

    Dekel and Singer (2002), "Multiclass learning by probabilistic embeddings", NIPS.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import BunchingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> petals, sepals = X[:, 2:], X[:, :2]
    >>> model = BunchingClassifier().fit(petals[::10], y[::10], sources=[(sepals, y)])
    >>> model.predict([[1.4, 0.2]]).tolist(), model.transform(sepals, source=0).shape
    ([0], (150, 3))
    """

    # Pickles from 3d2f944 and before lack it.
    _prototype_factor = 1.0

    def __init__(
        self,
        *,
        code: Any = "auto",
        alpha: float = 1.0,
        rule: Any = "prototype",
        reference: tuple[float, float] = (-4.0, 4.0),
        ridge: Any = "auto",
        standardize: bool = True,
        fit_intercept: bool = True,
        n_rounds: int = 50,
        n_steps: int = 10,
        beta: float = 0.5,
        calibrate: bool = True,
        random_state: Any = None,
    ) -> None:
        self.code = code
        self.alpha = alpha
        self.rule = rule
        self.reference = reference
        self.ridge = ridge
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.n_rounds = n_rounds
        self.n_steps = n_steps
        self.beta = beta
        self.calibrate = calibrate
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_positive("alpha", self.alpha)
        if self.ridge != "auto":
            check_positive("ridge", self.ridge, allow_zero=True)
        check_count("n_rounds", self.n_rounds)
        check_count("n_steps", self.n_steps)
        check_fraction("beta", self.beta)
        check_rule(self.rule)
        sides = np.ravel(self.reference)
        numeric = sides.shape == (2,) and sides.dtype.kind in "iuf"
        if not numeric or not -100 <= sides[0] < sides[1] <= 100:
            raise ValueError(
                f"reference must be two rising logits within ±100, got {self.reference!r}."
            )

    def _ridge(self, X: Any) -> float:
        return X.shape[1] / 50 if self.ridge == "auto" else self.ridge

    def _solve(self, domains: list[Table], alphas: Sequence[float]) -> list[_Solution]:
        self._check_parameters()
        code = settle_auto(self.code, "one-vs-all")
        self.code_matrix_ = build_code(code, *domains[0], self.random_state)
        self._labels = np.concatenate([y for _, y in domains])
        self._scalings = [Scaling.learn(X, self.standardize) for X, _ in domains]
        starts = [
            Descent(
                scaling.apply(X),
                y,
                self.code_matrix_.shape[1],
                fit_intercept=self.fit_intercept,
                ridge=self._ridge(X),
                beta=self.beta,
            )
            for scaling, (X, y) in zip(self._scalings, domains, strict=True)
        ]
        maps = [[one.fork() for one in starts] for _ in alphas]
        reference = np.interp(self.code_matrix_, (-1, 1), self.reference)
        return _alternate(maps, reference, alphas, self.n_rounds, self.n_steps)

    def _keep(self, solution: _Solution) -> None:
        maps, self._code_logits, self.objective_history_, self.loss_history_ = solution
        self.code_words_ = expit(self._code_logits)
        self._maps = list(zip(self._scalings, (one.coefficients() for one in maps), strict=True))
        self._prototype_factor = 1.0
        self._row_logits = [one.logits for one in maps]
        self._fit_rule()

    def _fit(self, domains: list[Table], n_classes: int) -> None:
        self._keep(*self._solve(domains, [self.alpha]))

    def fit_path(
        self, X: Any, y: Any, sources: Any = None, *, alphas: Sequence[float]
    ) -> list[Self]:
        """Return a fitted copy for each of the ``alphas``, sooner than separate fits would.

        The other arguments are those of :meth:`fit`. This estimator is left as it is.
        """
        if np.ndim(alphas) != 1 or not len(alphas):
            raise ValueError(f"alphas must be a list of one or more numbers, got {alphas!r}.")
        for alpha in alphas:
            check_positive("alpha", alpha)
        template, models = clone(self), []
        classes, domains = template._check_domains(X, y, sources)  # noqa: SLF001
        for alpha, solution in zip(alphas, template._solve(domains, alphas), strict=True):  # noqa: SLF001
            models.append(model := copy(template).set_params(alpha=alpha))
            model._keep(solution)  # noqa: SLF001
            model._finish_fit(classes, domains[0], sources)  # noqa: SLF001
        return models

    @property
    def projections_(self) -> list[np.ndarray]:
        return [expit(logits) for logits in self._row_logits]

    def _fit_rule(self) -> None:
        rows = np.concatenate(self._row_logits), self._labels, len(self._row_logits[0])
        self._rule = fit_rule(self.rule, self._code_logits, *rows, self.random_state)

    def _switch_rule(self, rule: Any) -> Self:
        check_rule(rule)
        self.rule = rule
        self._fit_rule()
        target = self._row_logits[0]
        y = self._labels[: len(target)]
        self.inverse_temperature_ = learn_inverse_temperature(self._rule.scores, target, y)
        if rule == "prototype":
            self.inverse_temperature_ *= self._prototype_factor
        return self

    def _calibration_factor(self, X: Any, y: np.ndarray) -> float:
        """Only the prototype rule is calibrated. ``with_rule`` may turn to it later, with no rows."""
        self._prototype_factor = cross_fitted_factor(self.with_rule("prototype"), X, y)
        return self._prototype_factor if self.rule == "prototype" else 1.0

    def with_rule(self, rule: Any) -> Self:
        """Return a copy that classifies by another ``rule``, without training the maps again."""
        check_is_fitted(self)
        return copy(self)._switch_rule(rule)  # noqa: SLF001 - a copy of this very object

    def _logits(self, X: Any, domain: int = 0) -> np.ndarray:
        scaling, coefficients = self._maps[domain]
        return scaling.apply(X).times(coefficients)

    def _scores(self, X: Any) -> np.ndarray:
        return self._rule.scores(self._logits(X))

    def _probabilities(self, X: Any) -> np.ndarray:
        if self._rule.gives_probabilities:
            return settle_ties(self._scores(X))
        return super()._probabilities(X)

    def transform(self, X: Any, source: int | None = None) -> np.ndarray:
        """Project target rows, or rows of the source with that number, into the code space.

        Returns :math:`\\sigma(Tx)`, of shape (n_samples, n_columns).
        """
        if source is None:
            return expit(self._in_batches(X, self._logits))
        check_is_fitted(self)
        if source not in range(len(self._maps) - 1):
            raise ValueError(f"There is no source {source!r}; the fit had {len(self._maps) - 1}.")
        names, fitted = column_labels(X), dict(enumerate(self._source_columns)).get(source)
        if names and fitted and names != fitted:
            raise ValueError(f"X must have the columns of source {source}, in the same order.")
        X, width = source_table(X, source), len(self._maps[source + 1][1]) - 1
        if X.shape[1] != width:
            raise ValueError(f"X has {X.shape[1]} features, but source {source} has {width}.")
        return expit(self._logits(X, source + 1))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on."""
        return column_names(self)
