"""All that we use of scikit-learn and joblib outside their stable interfaces.

``tests/test_dependencies.py`` keeps such imports out of every other module, and tests these.
"""

from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils import _safe_indexing


class Backend(NamedTuple):
    """joblib's active backend. ``options`` are those that the user gave to ``parallel_config``."""

    starts_processes: bool
    yields_results: bool
    options: dict[str, Any]


def active_backend() -> Backend:
    backend, _ = get_active_backend()
    return Backend(
        starts_processes=isinstance(backend, LokyBackend | MultiprocessingBackend),
        yields_results=backend.supports_return_generator,
        options=getattr(backend, "backend_kwargs", {}),
    )


def take_rows(X: Any, rows: np.ndarray | slice) -> Any:
    """Take rows by position from an array, sparse matrix, data frame or list."""
    return X[rows] if type(X) is np.ndarray else _safe_indexing(X, rows)
