"""joblib's ``Parallel``, under any of its backends, with workers that die with their caller."""

import os
from typing import Any

from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils.parallel import Parallel

from thesislib._lifetime import exit_with


def parallel(n_jobs: int | None, return_as: str = "list", **options: Any) -> Parallel:
    """A backend that cannot yield results one by one returns a list of them."""
    backend, _ = get_active_backend()
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        options |= {"initializer": exit_with, "initargs": (os.getpid(),)}
    return Parallel(
        n_jobs, return_as=return_as if backend.supports_return_generator else "list", **options
    )
