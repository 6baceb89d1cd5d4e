"""The rule that section 8.2 proposes: TrAdaBoost (Dai et al., 2007) in Bunching's code space.

The rule takes the logits of the projected rows of all domains, and favours those of the target.
:mod:`thesislib.adaptation.bunching` defines these terms.
"""

import numpy as np
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

# Rounds of boosting, unless it stops early.
_MAX_ROUNDS = 20
# A domain's map fits its few rows too well, so their variances would be far too small. Naive Bayes adds
# this share of the largest variance of any feature to each.
_VARIANCE_SMOOTHING = 0.1
# Added to the variances, which smoothing leaves at 0 if all rows are equal.
_MIN_VARIANCE = 1e-12
# A higher error counts as this, so that even a poor first round has a positive vote.
_MAX_ERROR = 0.49


class TargetBiasedRule:
    """Boost naive Bayes. A wrong target row gains weight, and a wrong source row loses it.

    The first ``n_target`` rows are the target's, and start with half of all weight. Boosting stops
    early if half of the target's weight is wrong. Only the later half of the rounds vote, and
    ``rounds`` has the vote and the model of each.
    """

    gives_probabilities = False

    def __init__(self, logits: np.ndarray, y: np.ndarray, n_target: int) -> None:
        projections = expit(logits)
        is_target = np.arange(len(y)) < n_target
        n_source = max(len(y) - n_target, 1)
        weights = np.where(is_target, 1 / n_target, 1 / n_source)
        # TrAdaBoost's fixed factor β on the weight of a wrong source row.
        source_discount = 1 / (1 + np.sqrt(2 * np.log(n_source) / _MAX_ROUNDS))
        # Half a row's error keeps a perfect round's vote finite.
        min_error = 0.5 / n_target
        rounds: list[tuple[float, GaussianNB]] = []
        for _ in range(_MAX_ROUNDS):
            weights = weights / weights.sum()
            model = GaussianNB(var_smoothing=_VARIANCE_SMOOTHING)
            model.fit(projections, y, sample_weight=weights)
            model.var_ += _MIN_VARIANCE
            is_wrong = model.predict(projections) != y
            error = np.average(is_wrong[is_target], weights=weights[is_target])
            # From an error of one half, a round earns no vote. The first is kept, so that there is one.
            if error >= 0.5 and rounds:
                break
            odds = 1 / np.clip(error, min_error, _MAX_ERROR) - 1
            weights[is_wrong] *= np.where(is_target[is_wrong], odds, source_discount)
            rounds.append((np.log(odds), model))
        self.rounds = rounds[len(rounds) // 2 :]

    def scores(self, logits: np.ndarray) -> np.ndarray:
        projections = expit(logits)
        votes = []
        for vote, model in self.rounds:
            is_predicted = model.predict(projections)[:, None] == model.classes_
            votes.append(np.where(is_predicted, vote, 0.0))
        return np.sum(votes, axis=0)
