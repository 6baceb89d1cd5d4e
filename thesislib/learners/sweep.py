"""One pass over a dense table, for the losses, gradients and Hessians of many logistic problems.

The *design* is the transposed table: it has a row for each feature, so that every inner loop runs
along the samples and is vectorised. Its *width* is its number of rows. A *problem* is one binary
regression on the design, given by a sign, -1 or +1, for each sample. A *sweep* evaluates several
problems in one pass, a block of samples at a time, so that each block is read from memory once.

A Hessian is *packed*: the rows of its lower triangle lie end to end in one vector, so that entry
(i, j) is at position i (i + 1) / 2 + j.

Copies and sums are written as loops here and in the solvers, because numba is slow to compile
array expressions and assignments to slices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from thesislib._internal.jit import compiled, exp_minus_abs, exp_minus_abs_float32, log1p_unit

# The samples in a block, which should stay in the processor's cache.
_BLOCK_SAMPLES = 256
# The products of pairs of features that are held at once, which should stay in the cache too.
_MAX_PAIRS = 320
# Up to this many problems, plain loops are faster than matrix products.
_FEW_PROBLEMS = 3
# _sum_of_log1p multiplies a block down to this many products. Each then has 256 / 4 factors of at
# most 2. Single precision overflows at 2**128, so keep _BLOCK_SAMPLES under 128 times this.
_UNFOLDED_FACTORS = 4
# A lower curvature counts as 0. Subnormal numbers would slow a matrix product a hundredfold.
_MIN_CURVATURE = 1e-20


class Evaluation(NamedTuple):
    """The summed log-loss of each problem, its gradient and its packed Hessian, with no penalty."""

    losses: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray


@compiled
def _sum_of_log1p(values: np.ndarray) -> float:
    """Return the sum of log(1 + value), as one logarithm of a product. Overwrites ``values``.

    Adding 1 to a small value would lose its digits, so a factor 1 + a is stored as a. Its product
    with 1 + b is then stored as a + b + ab. Multiplying the lower half of the values by the upper
    half, again and again, lets the loop be vectorised.
    """
    size = len(values)
    while size > _UNFOLDED_FACTORS:
        half = size // 2
        size -= half
        upper = values[size : size + half]
        for i in range(half):
            values[i] += upper[i] + values[i] * upper[i]
    total = 0.0
    for i in range(size):
        total += values[i] + total * values[i]
    return np.log1p(total)


@compiled
def _differentiate(
    logits: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    is_unweighted: bool,
    curvatures: np.ndarray,
    odds: np.ndarray,
) -> float:
    """Return the log-loss of one problem, and replace each logit by the loss's derivative in it.

    The second derivatives go into ``curvatures``. ``odds`` is scratch space, for the odds of each
    sample's less likely side. With a margin of sign * logit, the loss of a sample is
    log(1 + odds) - min(margin, 0), which cannot overflow.

    A logit of NaN gets no loss. It needs coefficients that have overflowed, and the solvers reject
    those by their penalty.
    """
    # A plain 0.0 or 1.0 would promote single precision to double.
    real = logits.dtype.type
    zero = real(0)
    unity = real(1)

    # Several short loops run faster than one long chain of dependent operations.
    if logits.itemsize == 4:
        for n in range(len(logits)):
            odds[n] = exp_minus_abs_float32(np.float32(logits[n]))
    else:
        for n in range(len(logits)):
            odds[n] = exp_minus_abs(np.float64(logits[n]))

    linear_part = zero
    for n in range(len(logits)):
        sign = real(signs[n])
        margin = sign * logits[n]
        top_probability = unity / (unity + odds[n])
        linear_part -= weights[n] * (margin if margin < zero else zero)
        # Times the top probability, this is the probability of the wrong side.
        wrong_to_top = unity if margin < zero else odds[n]
        logits[n] = -sign * weights[n] * top_probability * wrong_to_top
        variance = odds[n] * top_probability * top_probability
        curvatures[n] = weights[n] * (variance if variance > real(_MIN_CURVATURE) else zero)

    if is_unweighted:
        return linear_part + _sum_of_log1p(odds)
    logarithmic_part = 0.0
    for n in range(len(logits)):
        logarithmic_part += weights[n] * log1p_unit(np.float64(odds[n]))
    return linear_part + logarithmic_part


@compiled
def _logits(coef: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Return ``coef @ block``."""
    if len(coef) > _FEW_PROBLEMS:
        return np.dot(coef, block)
    logits = np.zeros((len(coef), block.shape[1]), block.dtype)
    for k in range(len(coef)):
        for i in range(len(block)):
            coefficient = coef[k, i]
            for n in range(block.shape[1]):
                logits[k, n] += coefficient * block[i, n]
    return logits


@compiled
def _add_inner_products(left: np.ndarray, right: np.ndarray, sums: np.ndarray, first: int) -> None:
    """Add ``left @ right.T`` to ``sums``, from its column ``first``."""
    if len(left) > _FEW_PROBLEMS:
        products = np.dot(left, right.T)
        for k in range(len(left)):
            destination = sums[k, first:]
            for i in range(len(right)):
                destination[i] += products[k, i]
        return
    for k in range(len(left)):
        for i in range(len(right)):
            total = left.dtype.type(0)
            for n in range(right.shape[1]):
                total += left[k, n] * right[i, n]
            sums[k, first + i] += total


@compiled
def add_hessians(block: np.ndarray, curvatures: np.ndarray, hessians: np.ndarray) -> None:
    """Add ``(block * curvatures[k]) @ block.T`` to each packed Hessian, in the block's precision."""
    width, n_samples = block.shape
    if len(curvatures) <= _FEW_PROBLEMS:
        scaled = np.empty(n_samples, block.dtype)
        for k in range(len(curvatures)):
            for i in range(width):
                for n in range(n_samples):
                    scaled[n] = curvatures[k, n] * block[i, n]
                for j in range(i + 1):
                    total = block.dtype.type(0)
                    for n in range(n_samples):
                        total += scaled[n] * block[j, n]
                    hessians[k, i * (i + 1) // 2 + j] += total
        return

    # The products of pairs of features are the same for all problems. So one matrix product with
    # the curvatures gives those entries of all the Hessians.
    n_entries = hessians.shape[1]
    pairs = np.empty((min(_MAX_PAIRS, n_entries), n_samples), block.dtype)
    n_held = 0
    for i in range(width):
        for j in range(i + 1):
            for n in range(n_samples):
                pairs[n_held, n] = block[i, n] * block[j, n]
            n_held += 1
            n_done = i * (i + 1) // 2 + j + 1
            if n_held == len(pairs) or n_done == n_entries:
                _add_inner_products(curvatures, pairs[:n_held], hessians, n_done - n_held)
                n_held = 0


@compiled
def _copy_columns(table: np.ndarray, start: int, stop: int, dtype: DTypeLike) -> np.ndarray:
    """Return ``table[:, start:stop]`` as a new, contiguous array of that type."""
    result = np.empty((len(table), stop - start), dtype)
    for i in range(len(table)):
        source = table[i, start:stop]
        for n in range(len(source)):
            result[i, n] = source[n]
    return result


@compiled
def sweep(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    problems: np.ndarray,
    candidates: np.ndarray,
    n_hessians: int,
    single_precision: bool,
) -> Evaluation:
    """Evaluate the problem ``signs[problems[k]]`` at the coefficients ``candidates[k]``, for each k.

    Only the first ``n_hessians`` get a Hessian. The work is done in the precision of ``design`` and
    ``weights``, but ``single_precision`` lowers that for the Hessians.
    """
    width, n_samples = design.shape
    dtype = design.dtype
    # For a literal 0, numba would compile each helper once more.
    zero = np.intp(0)
    coef = _copy_columns(candidates, zero, width, dtype)
    losses = np.zeros(len(problems))
    gradients = np.zeros((len(problems), width))
    hessians = np.zeros((n_hessians, width * (width + 1) // 2))

    for start in range(0, n_samples, _BLOCK_SAMPLES):
        stop = min(start + _BLOCK_SAMPLES, n_samples)
        size = stop - start
        block = _copy_columns(design, start, stop, dtype)
        block_weights = weights[start:stop]
        is_unweighted = (block_weights == 1).all()

        # These are the logits until _differentiate overwrites them.
        derivatives = _logits(coef, block)
        # The problems that get no Hessian all write to one spare row.
        curvatures = np.empty((n_hessians + 1, size), dtype)
        odds = np.empty(size, dtype)
        for k, problem in enumerate(problems):
            losses[k] += _differentiate(
                derivatives[k],
                signs[problem, start:stop],
                block_weights,
                is_unweighted,
                curvatures[min(k, n_hessians)],
                odds,
            )
        _add_inner_products(derivatives, block, gradients, zero)

        if n_hessians and single_precision and design.itemsize == 8:
            block32 = _copy_columns(block, zero, size, np.float32)
            curvatures32 = _copy_columns(curvatures[:n_hessians], zero, size, np.float32)
            add_hessians(block32, curvatures32, hessians)
        elif n_hessians:
            add_hessians(block, curvatures[:n_hessians], hessians)
    return Evaluation(losses, gradients, hessians)
