"""joblib's ``Parallel``, under any of its backends, with workers that die with their caller."""

import os
from collections.abc import Callable
from typing import Any

from sklearn.utils.parallel import Parallel

from thesislib._lifetime import exit_with
from thesislib._unstable import active_backend


def _start_worker(owner: int, initializer: Callable[..., Any] | None, initargs: tuple) -> None:
    exit_with(owner)
    if initializer is not None:
        initializer(*initargs)


def parallel(n_jobs: int | None, return_as: str = "list", **options: Any) -> Parallel:
    """A backend that cannot yield results one by one returns a list of them."""
    backend = active_backend()
    if backend.starts_processes:
        # joblib takes one initializer, so ours calls the user's.
        initializer = backend.options.get("initializer")
        initargs = backend.options.get("initargs", ())
        options["initializer"] = _start_worker
        options["initargs"] = (os.getpid(), initializer, initargs)
    if not backend.yields_results:
        return_as = "list"
    return Parallel(n_jobs, return_as=return_as, **options)
