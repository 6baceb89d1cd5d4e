"""Bunching.HDA (Algorithm 7): every domain is mapped into one code space.

A *domain* is a labelled table with its own features. The *target* is that of future queries, and the
others are *sources*. Each has a linear *map* T, which takes a row x to its *logits* Tx. The *code* C
has a row of logits for each class, and starts at the *reference*. The logistic function σ takes
logits into the *code space*, where σ(Cy) is the *code word* of the class y. The algorithm, its
numbered lines and the equations are in chapter 6 of the thesis.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import class_sums
from thesislib._internal.calibration import learn_inverse_temperature
from thesislib._internal.parameters import check_count, check_fraction, check_positive
from thesislib._internal.typing import Classifier, Matrix, Seed, TableLike
from thesislib.adaptation.base import AdaptationClassifier
from thesislib.adaptation.descent import Descent, divergence, improve_maps
from thesislib.adaptation.domains import Domain, Scaling, Sources, column_labels, source_table
from thesislib.adaptation.rules import check_rule, fit_rule
from thesislib.codes._names import build_code, resolve_auto
from thesislib.codes.base import Code
from thesislib.decoders.base import settle_ties
from thesislib.multiclass.base import column_names

# ridge="auto" is a domain's number of features divided by this.
_FEATURES_PER_UNIT_OF_RIDGE = 50
# The bound on the reference logits. Their code words are as good as 0 and 1 long before it.
_MAX_REFERENCE_LOGIT = 100


def improve_code(maps: Sequence[Descent], reference: np.ndarray, alpha: float) -> np.ndarray:
    """IMPROVE-C, line 5 (Proposition 2): blend the reference with each class's mean logits."""
    y = np.concatenate([descent.y for descent in maps])
    logits = np.concatenate([descent.logits for descent in maps])
    means = class_sums(logits, y, weights=1 / np.bincount(y)[y], n_classes=len(reference))
    return (alpha * reference + means) / (1 + alpha)


def _objective(
    maps: Sequence[Descent], code: np.ndarray, reference: np.ndarray, alpha: float
) -> float:
    """Return Eq. 6.4, which is Eq. 6.2 plus α times Eq. 6.3, with the maps' penalties added."""
    y = np.concatenate([descent.y for descent in maps])
    from_reference = divergence(code, reference)[y].sum()
    return sum(descent.loss(code) for descent in maps) + alpha * from_reference


class _Solution(NamedTuple):
    """The end of Algorithm 7 at one α: a map per domain, the code's logits, and the histories."""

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
    maps_by_domain = list(zip(*maps, strict=True))
    objectives = np.empty((len(alphas), n_rounds + 1))
    losses = np.empty((len(alphas), len(maps_by_domain), n_rounds, n_steps + 1))
    # Line 1.
    codes = [reference] * len(alphas)
    for i, alpha in enumerate(alphas):
        objectives[i, 0] = _objective(maps[i], reference, reference, alpha)

    for t in range(n_rounds):
        # Lines 3 and 4.
        for domain, domain_maps in enumerate(maps_by_domain):
            losses[:, domain, t] = improve_maps(domain_maps, codes, n_steps)
        # Line 5, but with this round's maps.
        for i, alpha in enumerate(alphas):
            codes[i] = improve_code(maps[i], reference, alpha)
            objectives[i, t + 1] = _objective(maps[i], codes[i], reference, alpha)
    return list(map(_Solution, maps, codes, objectives, losses))


class BunchingClassifier(TransformerMixin, AdaptationClassifier):
    """Map the target and any sources into a code space, and move the code words to meet them.

    Each domain gets a linear map T, and each class y a code word σ(Cy), where σ is the logistic
    function. Together they minimise Eq. 6.4, the sum over the rows of all domains of::

        KL[σ(Cy) ‖ σ(Tx)]  +  α KL[σ(Cy) ‖ σ(C_ref y)]

    So the rows bunch around their code words, which stay near those of a reference code. Algorithm 7
    takes turns between gradient steps on each map (IMPROVE-T) and the best code for those maps
    (IMPROVE-C). With no sources it is plain Bunching.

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
        The logits that stand for -1 and +1 in the code. A zero in the code lies halfway.
    ridge : float or "auto", default="auto"
        A penalty ``ridge * |T|^2`` on each map, against overfitting. "auto" is the domain's number
        of features divided by 50. The thesis has none, which is ``ridge=0``.
    standardize : bool, default=True
        Whether each domain's features become z-scores.
    fit_intercept : bool, default=True
        Whether each map has a constant term. Those of the thesis have none.
    n_rounds : int, default=50
        Rounds of the outer loop: maxIterOut in Algorithm 7.
    n_steps : int, default=10
        Gradient steps per map in each round: maxIterIn.
    beta : float, default=0.5
        The factor by which backtracking shortens a step.
    calibrate : bool, default=True
        Whether to scale the prototype rule's probabilities, so that their confidence matches the
        accuracy on held-out rows. That takes up to five more fits on the target alone.
    random_state : int, RandomState or None
        Seeds the code and a classifier given as ``rule``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The target's sorted labels.
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
        The reference code.
    code_words_ : ndarray of shape (n_classes, n_columns)
        The learnt :math:`\\sigma(Cy)` of each class.
    projections_ : list of ndarray of shape (n_samples, n_columns)
        The training rows of the target, then of each source, in the code space.
    objective_history_ : ndarray of shape (n_rounds + 1,)
        Eq. 6.4 with the penalty, at the start and after each round.
    loss_history_ : ndarray of shape (n_domains, n_rounds, n_steps + 1)
        Each domain's loss at the start of a round, and after each step.

    Notes
    -----
    A source reaches the target's map through the code words alone. We found no case where one helped,
    so always compare with a fit that has none.

    As printed, Algorithm 7 gives IMPROVE-C the maps of the round before. Here it gets the new ones, so
    that the objective never rises. The maps start at zero, and a tie between classes goes to the
    first, where the thesis draws lots. The z-scores are plain, so one wild value can flatten a feature.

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

    # Pickles from the release at commit 3d2f944 and before lack this attribute.
    _prototype_factor = 1.0

    def __init__(
        self,
        *,
        code: str | Code | ArrayLike = "auto",
        alpha: float = 1.0,
        rule: str | Classifier = "prototype",
        reference: tuple[float, float] = (-4.0, 4.0),
        ridge: float | str = "auto",
        standardize: bool = True,
        fit_intercept: bool = True,
        n_rounds: int = 50,
        n_steps: int = 10,
        beta: float = 0.5,
        calibrate: bool = True,
        random_state: Seed = None,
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
        is_two_numbers = sides.shape == (2,) and sides.dtype.kind in "iuf"
        bound = _MAX_REFERENCE_LOGIT
        if not is_two_numbers or not -bound <= sides[0] < sides[1] <= bound:
            raise ValueError(
                f"reference must be two rising logits within ±{bound}, got {self.reference!r}."
            )

    def _first_map(self, scaling: Scaling, domain: Domain) -> Descent:
        X, y = domain
        ridge = X.shape[1] / _FEATURES_PER_UNIT_OF_RIDGE if self.ridge == "auto" else self.ridge
        return Descent(
            scaling.apply(X),
            y,
            n_columns=self.code_matrix_.shape[1],
            fit_intercept=self.fit_intercept,
            ridge=float(ridge),
            beta=self.beta,
        )

    def _solve(self, domains: list[Domain], alphas: Sequence[float]) -> list[_Solution]:
        """Return the solution for each α. Store the code, labels and scalings, which they all share."""
        self._check_parameters()
        X_target, y_target = domains[0]
        code = resolve_auto(self.code, "one-vs-all")
        self.code_matrix_ = build_code(code, X_target, y_target, self.random_state)
        # The class of every row of every domain.
        self._labels = np.concatenate([y for _, y in domains])
        self._scalings = [Scaling.learn(X, standardize=self.standardize) for X, _ in domains]
        first_maps = list(map(self._first_map, self._scalings, domains))
        maps = [[descent.fork() for descent in first_maps] for _ in alphas]
        reference = np.interp(self.code_matrix_, (-1, 1), self.reference)
        return _alternate(maps, reference, alphas, self.n_rounds, self.n_steps)

    def _store(self, solution: _Solution) -> None:
        self.code_words_ = expit(solution.code)
        self.objective_history_ = solution.objectives
        self.loss_history_ = solution.losses
        self._code_logits = solution.code
        coefficients = [descent.coefficients() for descent in solution.maps]
        self._maps = list(zip(self._scalings, coefficients, strict=True))
        self._row_logits = [descent.logits for descent in solution.maps]
        self._prototype_factor = 1.0
        self._fit_rule()

    def _fit(self, domains: list[Domain]) -> None:
        (solution,) = self._solve(domains, [self.alpha])
        self._store(solution)

    def fit_path(
        self, X: TableLike, y: ArrayLike, sources: Sources | None = None, *, alphas: Sequence[float]
    ) -> list[Self]:
        """Return a fitted copy for each of the ``alphas``, sooner than separate fits would.

        This estimator is left as it is.

        Parameters
        ----------
        X, y, sources
            The target's rows, their labels, and a pair ``(X, y)`` for each source.
        alphas : list of float
            The values of ``alpha``. Their fits share each pass over a table.
        """
        if np.ndim(alphas) != 1 or not len(alphas):
            raise ValueError(f"alphas must be a list of one or more numbers, got {alphas!r}.")
        for alpha in alphas:
            check_positive("alpha", alpha)
        template: Self = clone(self)
        classes, domains = template._check_domains(X, y, sources)
        models = []
        for alpha, solution in zip(alphas, template._solve(domains, alphas), strict=True):
            model: Self = copy(template).set_params(alpha=alpha)
            model._store(solution)
            model._finish_fit(classes, domains[0], sources)
            models.append(model)
        return models

    @property
    def projections_(self) -> list[np.ndarray]:
        return [expit(logits) for logits in self._row_logits]

    def _fit_rule(self) -> None:
        self._rule = fit_rule(
            self.rule,
            self._code_logits,
            np.concatenate(self._row_logits),
            self._labels,
            n_target=len(self._row_logits[0]),
            random_state=self.random_state,
        )

    def _calibration_factor(self, X: Matrix, y: np.ndarray) -> float:
        """Return the factor on the logits, which is 1 for any rule but the prototype rule.

        That rule's factor is always learnt and kept, since ``with_rule`` may switch to it later, when
        the rows are gone.
        """
        prototype: Self = self.with_rule("prototype")
        self._prototype_factor = prototype._cross_fitted_factor(X, y)
        return self._prototype_factor if self.rule == "prototype" else 1.0

    def with_rule(self, rule: str | Classifier) -> Self:
        """Return a copy that classifies by another ``rule``, without training the maps again."""
        check_is_fitted(self)
        check_rule(rule)
        model: Self = copy(self)
        model.rule = rule
        model._fit_rule()
        logits = self._row_logits[0]
        y = self._labels[: len(logits)]
        model.inverse_temperature_ = learn_inverse_temperature(model._rule.scores, logits, y)
        if rule == "prototype":
            model.inverse_temperature_ *= self._prototype_factor
        return model

    def _logits(self, X: Matrix, domain: int = 0) -> np.ndarray:
        # Domain 0 is the target, and domain i + 1 is source i.
        scaling, coefficients = self._maps[domain]
        return scaling.apply(X).times(coefficients)

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._rule.scores(self._logits(X))

    def _probabilities(self, X: Matrix) -> np.ndarray:
        if self._rule.gives_probabilities:
            return settle_ties(self._scores(X))
        return super()._probabilities(X)

    def _check_source_rows(self, X: TableLike, source: int) -> Matrix:
        check_is_fitted(self)
        n_sources = len(self._maps) - 1
        if source not in range(n_sources):
            raise ValueError(f"There is no source {source!r}; the fit had {n_sources}.")
        names = column_labels(X)
        fitted_names = self._source_columns[source] if self._source_columns else None
        if names and fitted_names and names != fitted_names:
            raise ValueError(f"X must have the columns of source {source}, in the same order.")
        X = source_table(X, source)
        scaling, _ = self._maps[source + 1]
        n_features = len(scaling.mean)
        if X.shape[1] != n_features:
            raise ValueError(f"X has {X.shape[1]} features, but source {source} has {n_features}.")
        return X

    def transform(self, X: TableLike, source: int | None = None) -> np.ndarray:
        """Project rows into the code space.

        Parameters
        ----------
        X : dense or sparse table of n_samples rows
            Rows with the features of the target, or of that source.
        source : int, optional
            The source's position in the list that ``fit`` was given. None means the target.

        Returns
        -------
        projections : ndarray of shape (n_samples, n_columns)
            Each row's :math:`\\sigma(Tx)`.
        """
        if source is None:
            return expit(self._in_batches(X, self._logits))
        X = self._check_source_rows(X, source)
        return expit(self._logits(X, domain=source + 1))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on.

        They do not depend on ``input_features``.
        """
        return column_names(self)
