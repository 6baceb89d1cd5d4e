"""Newton's method for many ridge logistic problems that share a dense design.

:mod:`thesislib.learners.sweep` defines *design*, *width*, *problem* and *sweep*. In short, the
design is the transposed table, and a problem is a vector of signs. Its *loss* here is

    sum(weights * log(1 + exp(-signs * (coef @ design)))) + sum(penalty * coef**2).

For a gradient g and a Hessian H, Newton's *step* is H⁻¹g, which is subtracted from the
coefficients. The *decrement* gᵀH⁻¹g, the square of what textbooks call the Newton decrement, is
about twice the loss that is left to gain.

In each *round*, one sweep evaluates every unfinished problem at its *candidate*: the coefficients less
the step times its length. A candidate that lowers the loss enough is accepted, and gives the next step.
Otherwise the length shrinks. Three things make this faster than the plain method:

1. At the start, every Hessian is a multiple of the Gram matrix, so all problems share one.
2. A Hessian costs as much as many gradients. So the last one is kept, and corrected by L-BFGS from
   the recent changes in the gradient. :func:`_needs_hessian` decides when to get a new one.
3. If the penalty keeps the problems well conditioned, they are solved in single precision first,
   and then finished in double precision.
"""

from typing import NamedTuple

import numpy as np

from thesislib._internal.jit import compiled
from thesislib.learners.sweep import Evaluation, add_hessians, sweep

# A problem that needs more rounds is reported as not converged.
MAX_ROUNDS = 300
# Armijo's rule: a candidate must gain this share of the decrease that the gradient predicts ...
SUFFICIENT_DECREASE = 1e-4
# ... less this share of the loss, which allows for rounding.
LOSS_SLACK = 1e-11
# A rejected candidate multiplies the length of the step by this.
BACKTRACKING = 0.3
# The solvers that shorten a step within one round do so at most this many times.
MAX_BACKTRACKS = 60
# This share of its diagonal keeps a Hessian regular where features repeat and the penalty is tiny.
DIAGONAL_FLOOR = 1e-13

# Single precision ends after this many rounds ...
_MAX_FLOAT32_ROUNDS = 60
# ... or when every decrement is below this share of its loss.
_FLOAT32_TOLERANCE = 1e-10
# LOSS_SLACK, for single precision.
_FLOAT32_LOSS_SLACK = 1e-5
# Below this share of the loss, a decrement in single precision is noise, and L-BFGS skips the move.
_FLOAT32_NOISE = 1e-9
# A decrement from an old Hessian is an estimate, so it must be this many times below the tolerance.
_SAFETY_FACTOR = 10
# The cap on R² in the length of the first step, which is 1 / (1 - R²).
_MAX_R_SQUARED = 0.7
# The moves that L-BFGS remembers.
_MEMORY = 8

# A Hessian costs about as much as (width / this) rounds that compute none.
_FEATURES_PER_ROUND = 5
# A Hessian that costs fewer rounds than this is computed in the very first one.
_CHEAP_HESSIAN = 2
# Backtracking to below this length calls for a new Hessian.
_SHORT_LENGTH = 0.2
# So does a decrement that stays above this share of the one before it.
_SLOW_PROGRESS = 0.1
# So does a long step: one whose decrement, as a share of the loss, is above this times width².
_LONG_STEP = 1e-3
# _LONG_STEP, for a problem that is too ill-conditioned for single precision ...
_ILL_CONDITIONED_LONG_STEP = 1e-6
# ... where its product with the squared width is capped at this.
_MAX_ILL_CONDITIONED_LONG_STEP = 3e-3
# With a decrement below this share of the loss, a problem is near its optimum.
_NEAR_OPTIMUM = 1e-5

# The state of one problem. An element of an array of these is a view, which a function can update.
STATE = np.dtype(
    (
        np.record,
        [
            ("loss", np.float64),
            ("decrement", np.float64),
            ("step_length", np.float64),
            ("n_moves", np.int64),  # given to L-BFGS since it last started afresh
            ("hessian_age", np.int64),  # in accepted steps
            ("has_hessian", np.bool_),  # its own, in place of the Gram matrix
            ("wants_hessian", np.bool_),  # from the next sweep
            ("is_done", np.bool_),
        ],
    )
)


class _Search(NamedTuple):
    """The vectors and matrices of all problems. The first axis of each array is the problem."""

    coef: np.ndarray
    gradients: np.ndarray
    steps: np.ndarray
    # The Cholesky factors of the last Hessians.
    factors: np.ndarray
    # Ring buffers for L-BFGS: the last moves of the coefficients, and what each did to the gradient.
    moves: np.ndarray
    gradient_changes: np.ndarray


@compiled
def inner(left: np.ndarray, right: np.ndarray) -> float:
    """Return ``left @ right``, without the cost of a call to BLAS."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def factorize(hessian: np.ndarray, scale: float, penalty: np.ndarray, factor: np.ndarray) -> None:
    """Scale a packed Hessian, add the penalty's, and write the lower Cholesky factor of the sum."""
    for i in range(len(factor)):
        for j in range(i + 1):
            factor[i, j] = scale * hessian[i * (i + 1) // 2 + j]
        factor[i, i] += 2 * penalty[i]

    for i in range(len(factor)):
        # The 1e-300 keeps the pivot, a divisor, above 0 even if the diagonal entry is 0.
        min_pivot = DIAGONAL_FLOOR * factor[i, i] + 1e-300
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += factor[i, k] * factor[j, k]
            rest = factor[i, j] - total
            factor[i, j] = rest / factor[j, j] if j < i else np.sqrt(max(rest, min_pivot))


@compiled
def solve_factored(factor: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> float:
    """Write H⁻¹g into ``step``, by forward and back substitution. Return the decrement gᵀH⁻¹g."""
    decrement = 0.0
    for i in range(len(step)):
        total = 0.0
        for k in range(i):
            total += factor[i, k] * step[k]
        step[i] = (gradient[i] - total) / factor[i, i]
        decrement += step[i] * step[i]

    for i in range(len(step) - 1, -1, -1):
        solved = step[i] / factor[i, i]
        step[i] = solved
        for k in range(i):
            step[k] -= factor[i, k] * solved
    return decrement


@compiled
def next_trials(
    states: np.ndarray, coef: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the unfinished problems, their candidates, and how many of them want a Hessian.

    The problems that want one come first, as :func:`~thesislib.learners.sweep.sweep` needs.
    """
    problems = np.empty(len(states), np.int64)
    candidates = np.empty(coef.shape)
    n_trials = 0
    n_hessians = 0
    for wants_hessian in (True, False):
        for problem, state in enumerate(states):
            if state.is_done or state.wants_hessian != wants_hessian:
                continue
            problems[n_trials] = problem
            for i in range(coef.shape[1]):
                candidates[n_trials, i] = coef[problem, i] - state.step_length * steps[problem, i]
            n_trials += 1
            n_hessians += wants_hessian
    return problems[:n_trials], candidates[:n_trials], n_hessians


@compiled
def is_acceptable(state: np.record, loss: float, slack: float) -> bool:
    """Whether a candidate with this loss passes Armijo's rule. A loss of NaN does not."""
    required_gain = SUFFICIENT_DECREASE * state.step_length * state.decrement
    return loss <= state.loss * (1 + slack) - required_gain


@compiled
def _quasi_newton_step(search: _Search, problem: int, state: np.record) -> float:
    """Write a problem's next step by the two-loop recursion of L-BFGS, and return its decrement."""
    factor = search.factors[problem]
    gradient = search.gradients[problem]
    step = search.steps[problem]
    if state.n_moves == 0:
        return solve_factored(factor, gradient, step)

    moves = search.moves[problem]
    changes = search.gradient_changes[problem]
    newest = state.n_moves - 1
    oldest = max(state.n_moves - _MEMORY, 0)
    scale = 1.0
    if not state.has_hessian:
        # The Gram matrix gives only the Hessian's shape. The last move gives its size.
        k = newest % _MEMORY
        scale = inner(moves[k], changes[k]) / solve_factored(factor, changes[k], step)

    remainder = gradient.copy()
    shares = np.empty(_MEMORY)
    for number in range(newest, oldest - 1, -1):
        k = number % _MEMORY
        shares[k] = inner(moves[k], remainder) / inner(moves[k], changes[k])
        for i in range(len(step)):
            remainder[i] -= shares[k] * changes[k, i]

    solve_factored(factor, remainder, step)
    for i in range(len(step)):
        step[i] *= scale

    for number in range(oldest, newest + 1):
        k = number % _MEMORY
        correction = shares[k] - inner(changes[k], step) / inner(moves[k], changes[k])
        for i in range(len(step)):
            step[i] += correction * moves[k, i]
    return abs(inner(gradient, step))


@compiled
def _needs_hessian(
    state: np.record, loss: float, decrement: float, width: int, is_well_conditioned: bool
) -> bool:
    """Whether a new Hessian is worth its cost. ``state`` still holds the previous decrement."""
    if is_well_conditioned:
        is_old = state.hessian_age >= width / _FEATURES_PER_ROUND
        long_step = _LONG_STEP * width**2
    else:
        # Such a problem needs Newton's own steps, whatever they cost.
        is_old = True
        long_step = min(_ILL_CONDITIONED_LONG_STEP * width**2, _MAX_ILL_CONDITIONED_LONG_STEP)

    if not state.has_hessian:
        return is_old or decrement < _NEAR_OPTIMUM * loss
    has_stalled = is_old and decrement > _SLOW_PROGRESS * state.decrement
    return has_stalled or decrement > long_step * loss


@compiled
def _start(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    states: np.ndarray,
) -> _Search:
    """Begin each problem at the best model that has only an intercept, and find its first step."""
    n_problems = len(signs)
    width, n_samples = design.shape
    coef = np.zeros((n_problems, width))
    derivatives = np.empty(signs.shape)
    variances = np.empty(n_problems)
    for problem, state in enumerate(states):
        positive = 0.0
        negative = 0.0
        for n in range(n_samples):
            positive += weights[n] * (signs[problem, n] > 0)
            negative += weights[n] * (signs[problem, n] < 0)
        positive_share = positive / (positive + negative)
        negative_share = negative / (positive + negative)
        coef[problem, -1] = np.log(positive / negative)
        state.loss = -positive * np.log(positive_share) - negative * np.log(negative_share)
        variances[problem] = positive_share * negative_share
        for n in range(n_samples):
            residual = -negative_share if signs[problem, n] > 0 else positive_share
            derivatives[problem, n] = weights[n] * residual
    gradients = np.dot(derivatives, design.T)

    # All samples have the same probability p, so the Hessian is p (1 - p) times the Gram matrix.
    gram = np.zeros((1, width * (width + 1) // 2))
    add_hessians(design, weights.reshape(1, -1), gram)
    factors = np.empty((n_problems, width, width))
    steps = np.empty((n_problems, width))
    total_weight = weights.sum()
    for problem, state in enumerate(states):
        factorize(gram[0], variances[problem], penalty, factors[problem])
        state.decrement = solve_factored(factors[problem], gradients[problem], steps[problem])
        # This step is a least-squares fit. Stretched by 1 / (1 - R²), it is the linear discriminant.
        r_squared = min(state.decrement / total_weight, _MAX_R_SQUARED)
        state.step_length = 1 / (1 - r_squared)

    moves = np.empty((n_problems, _MEMORY, width))
    gradient_changes = np.empty((n_problems, _MEMORY, width))
    return _Search(coef, gradients, steps, factors, moves, gradient_changes)


@compiled
def _move_to(
    search: _Search,
    problem: int,
    state: np.record,
    candidate: np.ndarray,
    gradient: np.ndarray,
    remember: bool,
) -> None:
    """Accept a candidate, which has this gradient. With ``remember``, L-BFGS learns from the move."""
    if remember:
        move = search.moves[problem, state.n_moves % _MEMORY]
        change = search.gradient_changes[problem, state.n_moves % _MEMORY]
        for i in range(len(candidate)):
            move[i] = candidate[i] - search.coef[problem, i]
            change[i] = gradient[i] - search.gradients[problem, i]
        # The loss is convex, so only rounding can make this product negative. Then start afresh.
        state.n_moves = state.n_moves + 1 if inner(move, change) > 0 else 0
    for i in range(len(candidate)):
        search.coef[problem, i] = candidate[i]
        search.gradients[problem, i] = gradient[i]


@compiled
def _advance(
    search: _Search,
    states: np.ndarray,
    problems: np.ndarray,
    candidates: np.ndarray,
    evaluation: Evaluation,
    penalty: np.ndarray,
    tolerance: float,
    in_float32: bool,
    is_well_conditioned: bool,
) -> None:
    """Finish a round: accept or reject each candidate, and prepare the next step of its problem."""
    width = len(penalty)
    slack = _FLOAT32_LOSS_SLACK if in_float32 else LOSS_SLACK
    goal = _FLOAT32_TOLERANCE if in_float32 else tolerance / _SAFETY_FACTOR
    noise = _FLOAT32_NOISE if in_float32 else 0.0
    # The compiler may regroup a product of three, and not alike in fresh and in cached code. The
    # last digits of a fit would then depend on the cache.
    doubled_penalty = 2 * penalty
    for k, problem in enumerate(problems):
        state = states[problem]
        loss = evaluation.losses[k]
        gradient = evaluation.gradients[k]
        for i in range(width):
            loss += penalty[i] * candidates[k, i] ** 2
            gradient[i] += doubled_penalty[i] * candidates[k, i]
        if not is_acceptable(state, loss, slack):
            state.step_length *= BACKTRACKING
            state.wants_hessian |= state.step_length < _SHORT_LENGTH
            continue

        if state.wants_hessian:
            factorize(evaluation.hessians[k], 1.0, penalty, search.factors[problem])
            state.has_hessian = True
            state.hessian_age = 0
            state.n_moves = 0
            remember = False
        else:
            state.hessian_age += 1
            # The loss is infinite just after the change of precision.
            remember = state.loss < np.inf and state.decrement > noise * loss
        _move_to(search, problem, state, candidates[k], gradient, remember)

        decrement = _quasi_newton_step(search, problem, state)
        state.is_done = state.has_hessian and decrement <= goal * loss
        state.wants_hessian = _needs_hessian(state, loss, decrement, width, is_well_conditioned)
        state.loss = loss
        state.decrement = decrement
        state.step_length = 1.0
        if state.is_done and not in_float32:
            # The last step is too small to need checking.
            for i in range(width):
                search.coef[problem, i] -= search.steps[problem, i]


@compiled
def _all_done(states: np.ndarray) -> bool:
    n_done = 0
    for state in states:
        n_done += state.is_done
    return n_done == len(states)


@compiled
def minimize_dense(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    tolerance: float,
    is_well_conditioned: bool,
) -> tuple[np.ndarray, bool]:
    """Return the best coefficients of each problem, and whether all problems converged.

    ``signs`` has a row for each problem, and each row needs both signs. The last row of ``design``
    holds ones, for the intercept. A problem is done when its decrement is well below ``tolerance``
    times its loss. ``is_well_conditioned`` allows single precision in the Hessians and the first
    rounds, which changes the route and not the answer.
    """
    states: np.ndarray = np.zeros(len(signs), STATE)
    search = _start(design, signs, weights, penalty, states)
    hessian_is_cheap = len(design) / _FEATURES_PER_ROUND < _CHEAP_HESSIAN
    for state in states:
        state.wants_hessian = hessian_is_cheap or not is_well_conditioned
    design32 = design.astype(np.float32)
    weights32 = weights.astype(np.float32)
    in_float32 = is_well_conditioned

    for round_number in range(MAX_ROUNDS):
        if in_float32 and (round_number == _MAX_FLOAT32_ROUNDS or _all_done(states)):
            in_float32 = False
            # Rough values are no yardstick for exact ones. With an infinite loss the next candidate
            # is accepted, and with a large decrement it does not count as slow progress.
            for state in states:
                state.decrement = state.loss
                state.loss = np.inf
                state.is_done = False
                state.wants_hessian = not state.has_hessian
        if _all_done(states):
            break

        problems, candidates, n_hessians = next_trials(states, search.coef, search.steps)
        if in_float32:
            evaluation = sweep(
                design32, signs, weights32, problems, candidates, n_hessians, is_well_conditioned
            )
        else:
            evaluation = sweep(
                design, signs, weights, problems, candidates, n_hessians, is_well_conditioned
            )
        _advance(
            search,
            states,
            problems,
            candidates,
            evaluation,
            penalty,
            tolerance,
            in_float32,
            is_well_conditioned,
        )
    return search.coef, _all_done(states)
