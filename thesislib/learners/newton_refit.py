"""Solving ridge logistic problems again after one row is added, from their earlier solutions.

The terms and the rounds are those of :mod:`thesislib.learners.newton`, but the step differs.
One row barely moves a fit, so the loss of the old rows is close to a quadratic, with the Hessian H
that they had. Each step minimises that quadratic plus the *exact* loss of the added row, and one
sweep over the old rows checks it. H is computed again only if progress is slow.

The *influence* of the added row x is H⁻¹x, the direction in which it moves the coefficients. Its
*leverage* is xᵀH⁻¹x, and its *margin* is its log-odds times its sign.
"""

import numpy as np

from thesislib._internal.jit import compiled, error_probability, exp_minus_abs, log1p_unit
from thesislib.learners.newton import (
    BACKTRACKING,
    LOSS_SLACK,
    STATE,
    factorize,
    inner,
    is_acceptable,
    next_trials,
    solve_factored,
)
from thesislib.learners.sweep import Evaluation, sweep

# A problem that needs more rounds is left to the caller, which fits it from scratch.
_MAX_ROUNDS = 40
# A decrement that stays above this share of the one before it calls for a new Hessian.
_SLOW_PROGRESS = 1e-2
# The decrement that may be left after the last step. It puts the log-odds within about 1e-8.
_TOLERANCE = 1e-17
# The last step is assumed to leave this many times the share of the decrement that the step before
# it left ...
_SAFETY_FACTOR = 10
# ... and no less than this share.
_MIN_SHARE_LEFT = 1e-5
# The search for the added row's margin ends after this many steps ...
_MAX_MARGIN_STEPS = 60
# ... or at a step smaller than this.
_MARGIN_TOLERANCE = 1e-9


@compiled
def _added_loss(coef: np.ndarray, row: np.ndarray, sign: float, penalty: np.ndarray) -> float:
    """The log-loss of the added row, plus the penalty."""
    margin = sign * inner(row, coef)
    loss = log1p_unit(exp_minus_abs(margin)) - min(margin, 0.0)
    for i in range(len(coef)):
        loss += penalty[i] * coef[i] ** 2
    return loss


@compiled
def _model_step(
    factor: np.ndarray,
    influence: np.ndarray,
    gradient: np.ndarray,
    coef: np.ndarray,
    row: np.ndarray,
    sign: float,
    step: np.ndarray,
) -> float:
    """Write the step that minimises the quadratic plus the row's loss, and return its decrement.

    ``gradient`` leaves the added row out. Newton's step for it would give the row some margin m₀.
    The row then moves the coefficients along its influence alone, so its final margin m solves the
    scalar equation m = m₀ + leverage / (1 + exp(m)).
    """
    solve_factored(factor, gradient, step)
    leverage = inner(row, influence)
    current_margin = sign * inner(row, coef)
    margin_without_row = current_margin - sign * inner(row, step)

    # From the point of inflection, Newton's method never overshoots.
    margin = 0.0
    for _ in range(_MAX_MARGIN_STEPS):
        error = error_probability(margin)
        excess = margin - margin_without_row - leverage * error
        change = excess / (1 + leverage * error * (1 - error))
        margin -= change
        if abs(change) < _MARGIN_TOLERANCE:
            break

    residual = sign * error_probability(margin)
    current_residual = sign * error_probability(current_margin)
    decrement = 0.0
    for i in range(len(step)):
        step[i] -= residual * influence[i]
        decrement += step[i] * (gradient[i] - current_residual * row[i])
    return abs(decrement)


@compiled
def _record_progress(state: np.record, loss: float, decrement: float, is_first: bool) -> None:
    """After an accepted candidate, decide if one more step is enough, or if a new Hessian is needed."""
    progress = 1.0 if is_first else decrement / state.decrement
    share_left = min(1.0, max(_SAFETY_FACTOR * progress, _MIN_SHARE_LEFT))
    state.is_done = decrement * share_left <= _TOLERANCE * min(1.0, loss)
    state.wants_hessian = not is_first and progress > _SLOW_PROGRESS
    state.loss = loss
    state.decrement = decrement
    state.step_length = 1.0


@compiled
def minimize_with_row(
    design: np.ndarray,
    signs: np.ndarray,
    start: np.ndarray,
    at_start: Evaluation,
    row: np.ndarray,
    penalty: np.ndarray,
    is_well_conditioned: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve each column's problem with ``row`` added as a negative, and then each as a positive.

    ``signs`` has a row for each binary problem. ``start`` has their earlier solutions, and
    ``at_start`` is the sweep at those, with all Hessians. Returns the coefficients of the
    2 * n_columns problems, and which of them converged.
    """
    n_columns, width = start.shape
    n_problems = 2 * n_columns
    weights = np.ones(design.shape[1])
    states = np.zeros(n_problems, STATE)
    coef = np.empty((n_problems, width))
    steps = np.zeros((n_problems, width))
    factors = np.empty((n_problems, width, width))
    influences = np.empty((n_problems, width))
    gradient = np.empty(width)
    for problem, state in enumerate(states):
        state.wants_hessian = True
        for i in range(width):
            coef[problem, i] = start[problem % n_columns, i]

    old_rows = at_start
    for round_number in range(_MAX_ROUNDS):
        is_first = round_number == 0
        problems, candidates, n_hessians = next_trials(states, coef, steps)
        if len(problems) == 0:
            break
        columns = problems % n_columns
        if not is_first:
            old_rows = sweep(
                design, signs, weights, columns, candidates, n_hessians, is_well_conditioned
            )

        for k, problem in enumerate(problems):
            state = states[problem]
            candidate = candidates[k]
            factor = factors[problem]
            influence = influences[problem]
            step = steps[problem]
            sign = -1.0 if problem < n_columns else 1.0
            # At the start, a column's two problems share one evaluation.
            position = columns[k] if is_first else k
            loss = old_rows.losses[position] + _added_loss(candidate, row, sign, penalty)
            if not (is_first or is_acceptable(state, loss, LOSS_SLACK)):
                state.step_length *= BACKTRACKING
                state.wants_hessian = True
                continue

            if state.wants_hessian:
                factorize(old_rows.hessians[position], 1.0, penalty, factor)
                solve_factored(factor, row, influence)
            for i in range(width):
                gradient[i] = old_rows.gradients[position, i] + 2 * penalty[i] * candidate[i]
            decrement = _model_step(factor, influence, gradient, candidate, row, sign, step)
            _record_progress(state, loss, decrement, is_first)
            # The last step is too small to need checking.
            for i in range(width):
                coef[problem, i] = candidate[i] - step[i] if state.is_done else candidate[i]
    return coef, states["is_done"]
