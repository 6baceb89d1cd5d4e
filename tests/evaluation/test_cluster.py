"""A real scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys

import joblib
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from thesislib import ECOCClassifier, cli
from thesislib._errors import UserError
from thesislib.datasets import load_uci
from thesislib.decoders import LossDecoder
from thesislib.evaluation import cluster, evaluate, get_protocol
from thesislib.evaluation.cache import Cache

pytest.importorskip("distributed", reason="needs the dask extra")


class OnlyOnThisMachine(LossDecoder):
    """No worker can import this module."""


@pytest.fixture
def machines(tmp_path):
    """Yield the scheduler's address, and the processes, its own first. Each has its own folder."""
    processes, contact = [], tmp_path / "scheduler.json"

    def start(*arguments):
        folder = tmp_path / f"machine{len(processes)}"
        folder.mkdir()
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(scheduler_file=str(contact), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(contact.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _check_that_estimators_follow_the_backend(address):
    from distributed import Client, get_task_stream

    data, model = load_uci("glass"), ECOCClassifier(GaussianNB(), decoder="loss")
    local = model.fit(data.X, data.y).decision_function(data.X)
    with Client(address), get_task_stream() as stream, joblib.parallel_config(backend="dask"):
        model.set_params(n_jobs=2).fit(data.X, data.y)
    assert stream.data
    assert (model.decision_function(data.X) == local).all()


def test_the_cluster_gives_the_local_numbers_though_a_worker_dies(machines, monkeypatch, tmp_path):
    address, (scheduler, *workers) = machines

    def experiment(**options):
        protocol = get_protocol("3", ridges=[1.0], repeats=4, folds=4)
        methods = protocol.methods | {"Mine": OnlyOnThisMachine()}
        return evaluate(methods, ["glass", "vehicle"], protocol=protocol, **options).scores

    def store_and_kill_one(cache, number, result, store=Cache.store):
        store(cache, number, result)
        if number == 7:
            workers[0].kill()

    local = experiment()
    _check_that_estimators_follow_the_backend(address)
    monkeypatch.setattr(Cache, "store", store_and_kill_one)
    remote = experiment(scheduler=address, cache=tmp_path / "cache")
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
    assert workers[0].poll() is not None and workers[1].poll() is None
    assert any((tmp_path / "cache").iterdir()) and not any(tmp_path.glob("machine*/*"))

    with monkeypatch.context() as patch, pytest.raises(UserError, match="runs other code"):
        patch.setattr(cluster, "installation", os.getpid)
        cluster.connect(address)

    monkeypatch.setattr(Cache, "store", lambda *arguments: scheduler.kill())
    with pytest.raises(UserError, match=f"scheduler at {address} was lost"):
        experiment(scheduler=address)


def test_an_unreachable_scheduler_is_named(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert (
            cli.main(["reproduce", "1", "--scheduler", address, "--out", str(tmp_path / "out")])
            == 1
        )
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
