"""Class scores from any fitted classifier, whichever of scikit-learn's methods it has."""

from typing import Literal, NamedTuple

import numpy as np

from thesislib._internal.typing import Classifier, Table


class ClassScores(NamedTuple):
    """A model's scores. ``values`` has a column for each of its classes, and the highest wins."""

    kind: Literal["probabilities", "decisions", "votes"]
    values: np.ndarray


def pairwise_shape_parameters(model: Classifier) -> list[str]:
    """Name the parameters by which an SVM is set to score pairs of classes, and not classes."""
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    return [
        name
        for name, value in parameters.items()
        if name.endswith("decision_function_shape") and value == "ovo"
    ]


def votes(model: Classifier, X: Table, classes: np.ndarray) -> np.ndarray:
    """Return 1 for the predicted one of ``classes``, and 0 for the others."""
    predicted = np.ravel(model.predict(X))
    return (predicted[:, None] == classes).astype(float)


def class_scores(model: Classifier, X: Table) -> ClassScores:
    """Return the model's score for each row and class, and the kind of score that it is.

    They come from ``predict_proba`` if the model has it, else ``decision_function``, else ``predict``.

    With two classes, the first one's decision value is 0. An SVM that scores pairs of classes has no
    decision value for a class, so it is asked to predict.
    """
    if hasattr(model, "predict_proba"):
        return ClassScores("probabilities", np.asarray(model.predict_proba(X), dtype=float))
    if hasattr(model, "decision_function"):
        decisions = np.asarray(model.decision_function(X))
        is_binary = decisions.size == len(decisions)
        if is_binary:
            second = decisions.ravel()
            return ClassScores("decisions", np.column_stack([np.zeros(len(second)), second]))
        if not pairwise_shape_parameters(model):
            return ClassScores("decisions", decisions)
    # A binary learner inside a code sees the labels 0 and 1, and need not record them.
    classes = getattr(model, "classes_", np.arange(2))
    return ClassScores("votes", votes(model, X, classes))
