"""``python -m benchmarks [NAME...]``: measure, and rewrite ``docs/performance.md``."""

import argparse
import json
import os
import platform
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    commands,
    fitting,
    methods,
    online,
    own_table,
    page,
    recommended,
    release,
    scale,
    sets,
    unseen,
    whole_jobs,
)
from thesislib._internal.files import write_whole
from thesislib._internal.parallel import one_thread
from thesislib.datasets import DataUnavailableError

RESULTS = Path(__file__).with_name("results.json")
ON_ONE_THREAD = [
    *(fitting.codes, fitting.one_vs_one, fitting.stumps),
    *(methods.transductive, methods.instances, methods.bunching, scale.growth),
    *(recommended.forest_time, recommended.linear_tables, whole_jobs.whole_jobs),
    *(online.stream_peers, online.class_changes),
    release.against_release,
]
ON_ALL_CORES = [
    unseen.unseen_tables,
    recommended.kernel_scale,
    online.long_stream,
    whole_jobs.threads,
    whole_jobs.cluster,
    scale.shuttle,
    scale.large,
    scale.most_classes,
    scale.long_codes,
    sets.many_classes,
    sets.speakers,
    commands.compiling,
    own_table.table_commands,
    commands.jobs,
    commands.book,
    commands.quick_book,
]


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, {packages}"
    )


def main() -> None:
    benchmarks = {function.__name__: function for function in (*ON_ONE_THREAD, *ON_ALL_CORES)}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(benchmarks)}")
    names = parser.parse_args().names or list(benchmarks)
    if unknown := set(names) - set(benchmarks):
        parser.error(
            f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(benchmarks)}"
        )
    results = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}
    for name in names:
        records = []
        try:
            with one_thread() if benchmarks[name] in ON_ONE_THREAD else nullcontext():
                for found in benchmarks[name]():
                    records.append(
                        {
                            k: float(f"{v:.4g}") if isinstance(v, float) else v
                            for k, v in found.items()
                        }
                    )
                    print(name, *records[-1].values(), sep="  ", flush=True)
        except DataUnavailableError as error:
            print(f"{name}: not run, its stored figures stand. {error}")
            continue
        results[name] = {"machine": _machine(), "records": records}
        write_whole(RESULTS, (json.dumps(results, indent=1, ensure_ascii=False) + "\n").encode())
    page.write(results)


if __name__ == "__main__":
    main()
