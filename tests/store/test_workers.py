"""Worker processes: their threads, logs and deaths, and that a batch on several gives what it gives on one."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

import emad
from emad.core.errors import EmadError, ModelError
from emad.core.processes import WorkerDied, run_each
from emad.store.report_folder import read_report

TABLE = """id,date,age,mmse,cdr
a,2025-03-01,72,19,1
b,,80,29,0
a,2023-03-01,70,28,0
typo,,75,45,0
a,2024-03-01,71,24,0.5
c,2023-01-01,66,27,0
c,2024-01-01,67,22,0.5
"""
# A user's script with no `if __name__ == "__main__"`, which waits at its first new report until it is interrupted.
SCRIPT = """
import multiprocessing, signal, time, emad
signal.signal(signal.SIGINT, signal.default_int_handler)
multiprocessing.set_start_method("spawn")

def wait_after_a_report(outcome):
    if outcome.status == "ok":
        print("written", flush=True)
        time.sleep(600)

try:
    emad.batch("visits.csv", out="out", formats="pdf", workers=2, on_outcome=wait_after_a_report)
except KeyboardInterrupt:
    print("workers left:", len(multiprocessing.active_children()))
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(folder, **options):
    (folder / "visits.csv").write_text(TABLE)
    return emad.batch(folder / "visits.csv", out=folder / "out", formats="pdf", **options)


@pytest.fixture(scope="module")
def on_one_worker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    return run(folder), contents(folder / "out")


def test_two_workers_write_the_same_bytes_though_they_are_killed(on_one_worker, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("emad.core.processes.cpu_count", lambda **_: 2)
    seen, of_other_tests = [], multiprocessing.active_children()

    def workers():
        return [child for child in multiprocessing.active_children() if child not in of_other_tests]

    def kill_the_workers(outcome):
        seen.append(outcome)
        if len(seen) == 2:  # the refusal, and then the first report
            assert len(workers()) == 2
            for worker in workers():
                worker.terminate()

    assert (run(tmp_path, workers=2, on_outcome=kill_the_workers), contents(tmp_path / "out")) == on_one_worker
    assert "a worker was ended" in caplog.text and sorted(seen, key=repr) == sorted(on_one_worker[0], key=repr)
    assert [str(visit.date) for visit in read_report(tmp_path / "out/a/2025-03-01").history] == [
        "2023-03-01",
        "2024-03-01",
    ]
    assert workers() == []


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_ends_the_workers_quietly_and_the_batch_resumes(on_one_worker, tmp_path):
    (tmp_path / "visits.csv").write_text(TABLE)
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, start_new_session=True, **pipes) as script:
        try:
            assert script.stdout.readline() == "written\n"
            with pytest.raises(EmadError, match="Another run of emad is writing"):
                run(tmp_path)
        finally:
            os.killpg(script.pid, signal.SIGINT)
        assert script.communicate() == ("workers left: 0\n", "")
    summary = (tmp_path / "out" / "summary.csv").read_text(encoding="utf-8-sig")
    assert (summary.count(",ok,"), summary.count(",pending,")) in [(1, 5), (3, 3)]  # b's visit, or all of a's
    assert (run(tmp_path), contents(tmp_path / "out")) == on_one_worker


def test_a_workers_log_errors_and_death_reach_the_parent(caplog, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    expressions = [
        "__import__('os')._exit(1)",
        "__import__('os').environ['OMP_NUM_THREADS']",
        "__import__('logging').getLogger('emad.pdf').error('%d%% failed', 5)",
        "__import__('emad.pipeline.reporter').pipeline.reporter.Reporter(device='tpu')",
    ]
    results = run_each(eval, expressions, processes=1)  # a worker cannot import this file
    assert isinstance(next(results)[1], WorkerDied)
    assert [next(results), next(results)] == [(1, "3"), (2, None)]
    assert caplog.record_tuples[-1] == ("emad.pdf", logging.ERROR, "5% failed")
    with pytest.raises(ModelError, match="no device named tpu"):
        next(results)


def test_no_workers_are_refused(tmp_path):
    with pytest.raises(EmadError, match="at least 1 worker"):
        run(tmp_path, workers=0)


@pytest.mark.parametrize(("own", "policy"), [({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE")])
def test_idle_threads_are_told_to_sleep_before_their_libraries_load(own, policy):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"} | own
    code = "import emad, os, sys; print(os.environ['OMP_WAIT_POLICY'], {'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == f"{policy} set()\n"
