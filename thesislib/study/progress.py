"""Live progress, from a notebook's kernel to the terminal.

The kernel's own output would be stored in the notebook, so it writes to a file that the command
line follows.
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from thesislib.study.settings import PROGRESS, path_setting


def report(label: str, done: int, total: int) -> None:
    if path := path_setting(PROGRESS):
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([label, done, total]) + "\n")


def _draw(path: Path, finished: threading.Event) -> None:
    bar, line = None, ""
    with path.open(encoding="utf-8") as file:
        while True:
            last_look = finished.wait(0.2)
            while (line := line + file.readline()).endswith("\n"):
                (label, done, total), line = json.loads(line), ""
                if bar is None:
                    cached = f" ({done} cached)" if done else ""
                    pause = 0.1 if sys.stderr.isatty() else 15
                    bar = tqdm(
                        desc=f"  {label}{cached}",
                        initial=done,
                        total=total,
                        unit="task",
                        mininterval=pause,
                        maxinterval=60,
                    )
                bar.update(done - bar.n)
                if done == total:
                    bar.close()
                    bar = None
            if last_look:
                break
    if bar is not None:
        bar.close()


@contextmanager
def following(path: Path) -> Iterator[None]:
    """Draw a bar for what is reported to ``path``, for as long as the block runs."""
    path.write_text("")
    # tqdm's own lock is a semaphore, which a stopped process would leak with a warning.
    tqdm.set_lock(threading.RLock())
    finished = threading.Event()
    drawer = threading.Thread(target=_draw, args=(path, finished), daemon=True)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()
