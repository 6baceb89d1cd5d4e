"""Running notebooks with papermill, in Jupyter kernels that never outlive the run."""

import logging
import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import papermill
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from thesisbook.build import notebooks
from thesislib._internal.progress import PROGRESS
from thesislib.exceptions import UserError

# An error comes from a kernel as the name of its class.
_USER_ERRORS = {"UserError", "TableError", "MissingDownloadError"}
_SYSTEM_ERRORS = {"OSError"} | {error.__name__ for error in OSError.__subclasses__()}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# A message shows this many entries from the end of a traceback.
_TRACEBACK_ENTRIES = 3
# A kernel that is still starting cannot be killed yet, so we try again and again.
_SECONDS_BETWEEN_KILLS = 0.1
_KERNEL_ARGUMENTS = [
    "--IPKernelApp.log_level=CRITICAL",
    # Progress bars then reach our terminal, and stay out of the notebook.
    "--IPKernelApp.capture_fd_output=False",
]


def _explain(
    error: papermill.PapermillExecutionError, chapter: str, parameters: Container[str]
) -> str:
    """Return the message for a notebook that failed.

    A fault that the user can mend gets one line. Any other gets the end of the traceback too.
    """
    if error.ename in _USER_ERRORS:
        return error.evalue
    # A ValueError about a parameter is known by the parameter's name at the start of its message.
    blames_parameter = error.ename == "ValueError" and error.evalue.partition(" ")[0] in parameters
    if blames_parameter or error.ename in _SYSTEM_ERRORS:
        return f"{chapter} failed: {error.evalue}"
    traceback = _COLOUR_CODE.sub("", "\n".join(error.traceback[-_TRACEBACK_ENTRIES:]))
    return (
        f"{chapter} failed in cell {error.exec_count} with {error.ename}: {error.evalue}\n\n"
        f"{traceback}"
    )


class Kernels:
    """The kernels of one run. Call :meth:`execute` from the jobs that :meth:`run` is given."""

    def __init__(self) -> None:
        self._managers: list[AsyncKernelManager] = []

    def _manager_class(self, folder: Path, variables: Mapping[str, str]) -> type:
        """Return a class of kernel manager that starts its kernel in ``folder``, with ``variables``.

        papermill takes no environment for a kernel, but it does pass on such a class.
        """
        managers = self._managers
        environment = {**os.environ, **variables, PROGRESS: "terminal"}
        # After a kill, joblib's tidying process would report what it had tidied.
        filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
        environment["PYTHONWARNINGS"] = ",".join(filter(None, filters))

        class Manager(AsyncKernelManager):
            # Our own interpreter. An installed kernel called "python3" may belong to any other.
            kernel_spec = KernelSpec(argv=make_ipkernel_cmd(), language="python")

            async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
                options.update(cwd=str(folder), env=environment)
                await super().start_kernel(**options)
                managers.append(self)

        return Manager

    def execute(
        self,
        path: Path,
        parameters: Mapping[str, object],
        folder: Path,
        variables: Mapping[str, str],
    ) -> NotebookNode:
        """Run a notebook in ``folder``, with ``variables`` in its environment, and return it.

        The notebook's file is only read.
        """
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            notebook = papermill.execute_notebook(
                notebooks.read(path),  # papermill would expand braces in a path
                output_path=None,
                parameters=dict(parameters),
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=self._manager_class(folder, variables),
                extra_arguments=list(_KERNEL_ARGUMENTS),
                coalesce_streams=True,  # a kernel cuts printed text into pieces by the clock
            )
        except papermill.PapermillExecutionError as error:
            raise UserError(_explain(error, path.stem, parameters)) from None
        except DeadKernelError:
            raise UserError(f"The kernel of {path.stem} died. Is memory short?") from None
        notebooks.drop_run_details(notebook)
        return notebook

    def _kill(self) -> None:
        for manager in list(self._managers):
            if process := getattr(manager.provisioner, "process", None):
                process.kill()

    def run(
        self, jobs: Sequence[Callable[[], NotebookNode]], at_once: int = 1
    ) -> list[NotebookNode]:
        """Return each job's notebook. A failure or an interrupt ends the other jobs at once.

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
                started = [future for future in futures if not future.cancelled()]
                while wait(started, timeout=_SECONDS_BETWEEN_KILLS).not_done:
                    self._kill()
        return [future.result() for future in futures]
