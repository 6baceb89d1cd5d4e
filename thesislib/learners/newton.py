"""Newton's method for many ridge logistic problems that share a dense design matrix.

Each round makes one pass over the rows. Logits, gradients and Hessians of all unfinished problems
come from three matrix products per block of rows. A problem keeps its last Hessian for as long as
that converges quickly, because the Hessians are most of the cost.
"""

import numpy as np

from thesislib._compiled import exp_minus_abs, kernel, log1p_unit

MAX_ROUNDS = 300
_BLOCK_ROWS = 256
_FEW_PROBLEMS = 4
_LONG_STEP = 3e-3
_SLOW_PROGRESS = 1e-2


@kernel
def factorize(matrix: np.ndarray) -> None:
    """Overwrite a lower triangle with its Cholesky factor. Pivots lost to rounding are floored."""
    for i in range(len(matrix)):
        floor = 1e-13 * matrix[i, i] + 1e-300
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += matrix[i, k] * matrix[j, k]
            rest = matrix[i, j] - total
            matrix[i, j] = rest / matrix[j, j] if j < i else np.sqrt(max(rest, floor))


@kernel
def solve_factored(factor: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> float:
    """Write H⁻¹g into ``step``, and return the squared Newton decrement gᵀH⁻¹g."""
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


@kernel
def _sum_of_log1p(values: np.ndarray) -> float:
    """Take one logarithm of a product, folded in halves as (1 + a)(1 + b) - 1. Spoils ``values``."""
    size = len(values)
    while size > 1:
        half, size = size // 2, size - size // 2
        upper = values[size : size + half]
        for i in range(half):
            values[i] += upper[i] + values[i] * upper[i]
    return np.log1p(values[0])


@kernel
def _differentiate(
    logits: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    unweighted: bool,
    curvature: np.ndarray,
    odds: np.ndarray,
) -> float:
    """Return the log-loss, and replace each logit by the derivative of the loss in it.

    Short loops run faster than one long chain of dependent operations. ``odds`` is scratch space.
    """
    for i in range(len(logits)):
        odds[i] = exp_minus_abs(logits[i])
    loss = 0.0
    for i in range(len(logits)):
        margin = signs[i] * logits[i]
        likelier = 1 / (1 + odds[i])
        loss -= weights[i] * (margin if margin < 0 else 0.0)
        logits[i] = -signs[i] * weights[i] * likelier * (1.0 if margin < 0 else odds[i])
        spread = odds[i] * likelier * likelier
        # Subnormal numbers would slow the matrix product a hundredfold.
        curvature[i] = weights[i] * (spread if spread > 1e-20 else 0.0)
    if unweighted:
        return loss + _sum_of_log1p(odds)
    for i in range(len(logits)):
        loss += weights[i] * log1p_unit(odds[i])
    return loss


@kernel
def _add_by_feature_pairs(rows: np.ndarray, curvature: np.ndarray, packed: np.ndarray) -> None:
    """Add to all Hessians with one product against the table of products of feature pairs."""
    pairs = np.empty((len(rows), packed.shape[1]), dtype=rows.dtype)
    for n in range(len(rows)):
        row = rows[n]
        for i in range(len(row)):
            products = pairs[n, i * (i + 1) // 2 :]
            value = row[i]
            for j in range(i + 1):
                products[j] = value * row[j]
    sums = np.dot(curvature, pairs)
    for problem in range(len(packed)):
        for entry in range(packed.shape[1]):
            packed[problem, entry] += sums[problem, entry]


@kernel
def _add_one_hessian(rows: np.ndarray, curvature: np.ndarray, packed: np.ndarray) -> None:
    scaled = np.empty_like(rows)
    for n in range(len(rows)):
        for i in range(rows.shape[1]):
            scaled[n, i] = curvature[n] * rows[n, i]
    full = np.dot(scaled.T, rows)
    for i in range(len(full)):
        for j in range(i + 1):
            packed[i * (i + 1) // 2 + j] += full[i, j]


@kernel
def unpack_and_factorize(
    packed: np.ndarray, scale: float, penalty: np.ndarray, factor: np.ndarray
) -> None:
    for i in range(len(factor)):
        for j in range(i + 1):
            factor[i, j] = scale * packed[i * (i + 1) // 2 + j]
        factor[i, i] += 2 * penalty[i]
    factorize(factor)


@kernel
def sweep(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    problems: np.ndarray,
    trials: np.ndarray,
    n_hessians: int,
    single_precision: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Evaluate ``problems`` at ``trials``. The first ``n_hessians`` also get a packed Hessian."""
    n_rows, width = design.shape
    losses = np.zeros(len(problems))
    gradients = np.zeros((len(problems), width))
    packed = np.zeros((n_hessians, width * (width + 1) // 2))
    for start in range(0, n_rows, _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, n_rows)
        rows = design[start:stop]
        slopes = np.dot(trials, rows.T)
        curvature, odds = np.empty((n_hessians + 1, len(rows))), np.empty(len(rows))
        own_weights = weights[start:stop]
        unweighted = (own_weights == 1).all()
        for k, problem in enumerate(problems):
            own_signs, own_curvature = signs[problem, start:stop], curvature[min(k, n_hessians)]
            losses[k] += _differentiate(
                slopes[k], own_signs, own_weights, unweighted, own_curvature, odds
            )
        sums = np.dot(slopes, rows)
        for k in range(len(problems)):
            for i in range(width):
                gradients[k, i] += sums[k, i]
        if n_hessians <= _FEW_PROBLEMS:
            for k in range(n_hessians):
                _add_one_hessian(rows, curvature[k], packed[k])
        elif single_precision:
            rounded = curvature[:n_hessians].astype(np.float32)
            _add_by_feature_pairs(rows.astype(np.float32), rounded, packed)
        else:
            _add_by_feature_pairs(rows, curvature[:n_hessians], packed)
    return losses, gradients, packed


@kernel
def _start(
    design: np.ndarray, signs: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Begin at the intercept-only model, where every Hessian is a multiple of the Gram matrix."""
    n_problems, width = len(signs), design.shape[1]
    gram = np.zeros(width * (width + 1) // 2)
    _add_one_hessian(design, weights, gram)
    coef = np.zeros((n_problems, width))
    steps = np.empty((n_problems, width))
    losses, decrements = np.empty(n_problems), np.empty(n_problems)
    slopes = np.empty(signs.shape)
    spreads = np.empty(n_problems)
    for b in range(n_problems):
        positive = negative = 0.0
        for n in range(len(design)):
            positive += weights[n] * (signs[b, n] > 0)
            negative += weights[n] * (signs[b, n] < 0)
        up, down = positive / (positive + negative), negative / (positive + negative)
        coef[b, -1] = np.log(positive / negative)
        losses[b] = -positive * np.log(up) - negative * np.log(down)
        spreads[b] = up * down
        for n in range(len(design)):
            slopes[b, n] = weights[n] * (-down if signs[b, n] > 0 else up)
    gradients = np.dot(slopes, design)
    factor = np.empty((width, width))
    for b in range(n_problems):
        unpack_and_factorize(gram, spreads[b], penalty, factor)
        decrements[b] = solve_factored(factor, gradients[b], steps[b])
    return coef, steps, losses, decrements


@kernel
def minimize_dense(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    tolerance: float,
    single_precision: bool,
) -> tuple[np.ndarray, bool]:
    """Minimise ``sum(weights * log(1 + exp(-signs * design @ w))) + sum(penalty * w**2)``.

    ``signs`` has one row per problem, and each needs both signs. The last column of ``design``
    holds ones. A problem is done when its squared decrement is below ``tolerance`` times its
    objective. ``single_precision`` concerns the Hessians only, so it changes the route and not
    the answer. Returns the coefficients, and whether all problems converged.
    """
    n_problems, width = len(signs), design.shape[1]
    coef, steps, losses, decrements = _start(design, signs, weights, penalty)
    # Stretching the least-squares step by 1 / (1 - R²) gives linear discriminant analysis.
    lengths = np.empty(n_problems)
    total_weight = weights.sum()
    for b in range(n_problems):
        lengths[b] = 1 / (1 - min(decrements[b] / total_weight, 0.7))
    factors = np.empty((n_problems, width, width))
    wants_hessian = np.ones(n_problems, dtype=np.bool_)
    running = np.ones(n_problems, dtype=np.bool_)
    order = np.empty(n_problems, dtype=np.int64)

    for _ in range(MAX_ROUNDS):
        n_running = n_hessians = 0
        for wanted in (True, False):
            for b in range(n_problems):
                if running[b] and wants_hessian[b] == wanted:
                    order[n_running] = b
                    n_running += 1
                    n_hessians += wanted
        if n_running == 0:
            return coef, True
        problems = order[:n_running]
        trials = np.empty((n_running, width))
        for k, b in enumerate(problems):
            for i in range(width):
                trials[k, i] = coef[b, i] - lengths[b] * steps[b, i]
        trial_losses, gradients, packed = sweep(
            design, signs, weights, problems, trials, n_hessians, single_precision
        )
        for k, b in enumerate(problems):
            loss = trial_losses[k]
            for i in range(width):
                loss += penalty[i] * trials[k, i] ** 2
                gradients[k, i] += 2 * penalty[i] * trials[k, i]
            if not loss <= losses[b] * (1 + 1e-11) - 1e-4 * lengths[b] * decrements[b]:
                lengths[b] *= 0.3
                wants_hessian[b] = True
                continue
            if wants_hessian[b]:
                unpack_and_factorize(packed[k], 1.0, penalty, factors[b])
            decrement = solve_factored(factors[b], gradients[k], steps[b])
            running[b] = decrement > tolerance * loss
            for i in range(width):
                coef[b, i] = trials[k, i] - (0.0 if running[b] else steps[b, i])
            stalled = not wants_hessian[b] and decrement > _SLOW_PROGRESS * decrements[b]
            wants_hessian[b] = stalled or decrement > _LONG_STEP * loss
            losses[b], decrements[b], lengths[b] = loss, decrement, 1.0
    return coef, not running.any()
