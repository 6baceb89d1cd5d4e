"""Running notebooks in kernels of this interpreter, none of which outlives the run."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from thesisbook.build.notebooks import without_run_details
from thesislib._errors import UserError
from thesislib.evaluation import progress, settings

_SYSTEM_ERRORS = {"OSError", *(kind.__name__ for kind in OSError.__subclasses__())}


def _failure(
    name: str, parameters: Mapping[str, Any], error: papermill.PapermillExecutionError
) -> UserError:
    if error.ename in ("UserError", "TableError"):
        return UserError(error.evalue)
    blames_parameter = error.ename == "ValueError" and error.evalue.partition(" ")[0] in parameters
    if blames_parameter or error.ename in _SYSTEM_ERRORS:
        return UserError(f"{name} failed: {error.evalue}")
    trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback[-3:]))
    return UserError(
        f"{name} failed in cell {error.exec_count} with {error.ename}: {error.evalue}\n\n{trace}"
    )


class Kernels:
    """Call :meth:`execute` from the jobs that :meth:`run` is given."""

    def __init__(self) -> None:
        self._provisioners: list[Any] = []

    def _manager_class(self, folder: Path, variables: Mapping[str, str]) -> type:
        started = self._provisioners

        class Manager(AsyncKernelManager):
            # An installed kernel called "python3" may belong to any other environment.
            kernel_spec = KernelSpec(argv=make_ipkernel_cmd(), language="python")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                place = {"cwd": str(folder), "env": os.environ | dict(variables)}
                await super().start_kernel(**options | place)
                started.append(self.provisioner)

        return Manager

    def execute(
        self, path: Path, parameters: Mapping[str, Any], folder: Path, variables: Mapping[str, str]
    ) -> NotebookNode:
        """Run a notebook in ``folder``, with those environment variables. Its file is only read."""
        log = folder / "progress.jsonl"
        # After a kill, joblib's tidying process would report what it had tidied.
        filters = filter(None, (os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"))
        own = {settings.PROGRESS: str(log), "PYTHONWARNINGS": ",".join(filters)}
        manager = self._manager_class(folder, {**variables, **own})
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            with progress.following(log):
                notebook = papermill.execute_notebook(
                    nbformat.read(path, as_version=4),  # papermill would expand braces in a path
                    None,
                    dict(parameters),
                    kernel_name="python3",
                    progress_bar=False,
                    kernel_manager_class=manager,
                    extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
                )
        except papermill.PapermillExecutionError as error:
            raise _failure(path.stem, parameters, error) from None
        except DeadKernelError:
            raise UserError(f"The kernel of {path.stem} died. Is memory short?") from None
        return without_run_details(notebook)

    def _kill(self) -> None:
        for provisioner in list(self._provisioners):
            if process := provisioner.process:
                process.kill()

    def run(self, jobs: Sequence[Callable[[], Any]], at_once: int = 1) -> list[Any]:
        """Return each job's result. A failure or an interrupt ends the others at once.

        The jobs run in threads, so that an interrupt never lands inside a kernel's event loop.
        """
        with ThreadPoolExecutor(at_once) as pool:
            futures = []
            try:
                futures = [pool.submit(job) for job in jobs]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                # A kernel that is still starting can only be killed a moment later.
                while wait([one for one in futures if not one.cancelled()], timeout=0.1).not_done:
                    self._kill()
        return [future.result() for future in futures]
