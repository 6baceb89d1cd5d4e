"""Finding a few code words, the *prototypes*, that can stand for all the training words.

A *word* holds a row's output from each column of a code. :func:`learn_prototypes` places the
prototypes anywhere. :func:`pick_prototypes` picks them among words of -1 and +1. Both start with one
for each class, and add more where rows are misclassified.

A *group* is the rows that share a nearest prototype and a class. Its number is
``prototype * n_classes + class``. The rows' weights must be above 0, and sum to 1.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit

from thesislib._internal.arrays import batches, class_sums

# Values are rounded to these places before a choice, so that rounding error breaks no tie.
_DECIMALS = 9
# The weights of the groups are rounded to these places, before they are summed.
_GROUP_DECIMALS = 12
# How sharply the smooth count of errors rises at the boundary between two classes.
_STEEPNESS = 10
# Each round moves the prototypes by ten steps of L-BFGS, or fewer if the gradient vanishes.
_LBFGS_OPTIONS = {"maxiter": 10, "ftol": 0, "gtol": 1e-8}
# Each pick is the best of this many candidates.
_CANDIDATES_PER_PICK = 3
# A pick must raise the accuracy by more than this, which is above the rounding.
_MIN_GAIN = 1e-8
# Picking ends once this many candidates have failed to raise the accuracy.
_MAX_FAILURES = 150


def _shifted_distances(words: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Return the squared distances, less each word's squared length."""
    return np.square(prototypes).sum(axis=1) - 2 * words @ prototypes.T


def nearest_prototype(words: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Return the position of each word's nearest prototype.

    Ties are common between words of bits. Unlike in ``nearest.py``, the first always wins.
    """
    nearest = [
        _shifted_distances(words[rows], prototypes).round(_DECIMALS).argmin(axis=1)
        for rows in batches(len(words), len(prototypes))
    ]
    return np.concatenate(nearest)


def _largest(totals: np.ndarray, at_most: int) -> np.ndarray:
    """Return the positions of the largest totals above 0, largest first."""
    shares = (totals / (totals.max(initial=0) or 1.0)).round(_DECIMALS)
    n_kept = min(at_most, np.count_nonzero(shares))
    return np.argsort(-shares, kind="stable")[:n_kept]


def margin_loss(
    flat_prototypes: np.ndarray,
    labels: np.ndarray,
    words: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return a smooth count of the misclassified rows, and its gradient in the prototypes.

    This is the loss of Sato and Yamada's generalised learning vector quantisation. ``labels`` has
    the class of each prototype. Let a be a row's squared distance to the nearest prototype of its
    class, and b that to the nearest of any other. The row counts as
    ``expit(steepness * (a - b) / (a + b))``.
    """
    prototypes = flat_prototypes.reshape(len(labels), -1)
    loss = 0.0
    gradient = np.zeros_like(prototypes)
    for rows in batches(len(y), len(prototypes)):
        batch = words[rows]
        positions = np.arange(len(batch))
        squared_lengths = np.square(batch).sum(axis=1)[:, None]
        # Rounding can make a distance negative. The 1e-9 keeps a + b, a divisor, above 0.
        distances = np.abs(_shifted_distances(batch, prototypes) + squared_lengths) + 1e-9
        is_same_class = y[rows, None] == labels
        nearest_same = np.where(is_same_class, distances, np.inf).argmin(axis=1)
        nearest_other = np.where(is_same_class, np.inf, distances).argmin(axis=1)
        a = distances[positions, nearest_same]
        b = distances[positions, nearest_other]
        errors = expit(_STEEPNESS * (a - b) / (a + b))
        loss += weights[rows] @ errors

        # A row attracts the nearest prototype of its class, and repels the nearest of another. By the
        # chain rule, the 4 is a 2 from the ratio (a - b) / (a + b) times a 2 from the squared distance.
        slopes = 4 * _STEEPNESS * weights[rows] * errors * (1 - errors) / np.square(a + b)
        strengths = np.append(slopes * b, -slopes * a)
        cells = (np.append(nearest_same, nearest_other), np.tile(positions, 2))
        pulls = sparse.csr_array((strengths, cells), shape=(len(prototypes), len(batch)))
        gradient += pulls.sum(axis=1)[:, None] * prototypes - pulls @ batch
    return loss, gradient.ravel()


def learn_prototypes(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, max_prototypes: int
) -> np.ndarray:
    """Start at the class means, and then move and add prototypes while the error rate falls.

    Each round lowers :func:`margin_loss`. It then adds half as many prototypes again, at the means
    of the largest misclassified groups.
    """
    n_classes = y.max() + 1

    def mean_words(groups: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        sums = class_sums(words, groups, weights, groups.max() + 1)
        return sums[chosen] / np.bincount(groups, weights=weights)[chosen, None]

    labels = _largest(np.bincount(y, weights=weights), at_most=max_prototypes)
    prototypes = mean_words(y, labels)
    # The loss needs a prototype of each row's class, and one of another.
    if len(labels) < max(2, len(np.unique(y))):
        return prototypes

    best_prototypes = prototypes
    best_error_rate = np.inf
    while True:
        solution = minimize(
            margin_loss,
            x0=prototypes.ravel(),
            args=(labels, words, y, weights),
            method="L-BFGS-B",
            jac=True,
            options=_LBFGS_OPTIONS,
        )
        prototypes = solution.x.reshape(prototypes.shape)
        nearest = nearest_prototype(words, prototypes)
        errors = weights * (labels[nearest] != y)
        # A gain of mere rounding error does not count.
        if errors.sum() > best_error_rate - 1e-12:
            return best_prototypes
        best_prototypes = prototypes
        best_error_rate = errors.sum()

        groups = nearest * n_classes + y
        n_wanted = min(len(prototypes) // 2, max_prototypes - len(prototypes))
        added_groups = _largest(np.bincount(groups, weights=errors), at_most=n_wanted)
        if not len(added_groups):
            return best_prototypes
        prototypes = np.vstack([prototypes, mean_words(groups, added_groups)])
        labels = np.append(labels, added_groups % n_classes)


def pick_prototypes(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, max_prototypes: int
) -> np.ndarray:
    """Keep each class's most central word, and then those of the largest outvoted groups.

    A group is *outvoted* if another class has more rows at its prototype. A word is added only if it
    raises the accuracy. All words of -1 and +1 are equally long, so the nearest prototype is the one
    with the largest *overlap*, or dot product.
    """
    n_classes = y.max() + 1

    def central_word(is_member: np.ndarray) -> np.ndarray:
        members = words[is_member]
        mean = np.average(members, axis=0, weights=weights[is_member])
        return members[cdist([mean], members).round(_DECIMALS).argmin()]

    def count_votes(nearest: np.ndarray) -> np.ndarray:
        """Return each group's weight, by prototype and class. A last row is for a candidate."""
        n_groups = (len(prototypes) + 1) * n_classes
        votes = np.bincount(nearest * n_classes + y, weights=weights, minlength=n_groups)
        return votes.reshape(-1, n_classes).round(_GROUP_DECIMALS)

    def nearest_with(candidate: np.ndarray) -> np.ndarray:
        return np.where(words @ candidate > overlaps, len(prototypes), nearest)

    def accuracy_with(candidate: np.ndarray) -> float:
        return round(count_votes(nearest_with(candidate)).max(axis=1).sum(), _DECIMALS)

    labels = _largest(np.bincount(y, weights=weights), at_most=max_prototypes)
    prototypes = np.array([central_word(y == label) for label in labels])
    nearest = nearest_prototype(words, prototypes)
    overlaps = (words * prototypes[nearest]).sum(axis=1)
    failed_groups: list[int] = []
    while len(prototypes) < max_prototypes and len(failed_groups) < _MAX_FAILURES:
        votes = count_votes(nearest)
        accuracy = votes.max(axis=1).sum()
        # Leave only the groups that are outvoted, and have not been tried in vain.
        votes[np.arange(len(votes)), votes.argmax(axis=1)] = 0
        votes.flat[failed_groups] = 0
        tried_groups = _largest(votes.ravel(), at_most=_CANDIDATES_PER_PICK)
        if not len(tried_groups):
            break

        groups = nearest * n_classes + y
        candidates = [central_word(groups == group) for group in tried_groups]
        accuracies = [accuracy_with(candidate) for candidate in candidates]
        if max(accuracies) > accuracy + _MIN_GAIN:
            best = candidates[np.argmax(accuracies)]
            nearest = nearest_with(best)
            overlaps = np.maximum(overlaps, words @ best)
            prototypes = np.vstack([prototypes, best])
        else:
            failed_groups += tried_groups.tolist()
    return prototypes
