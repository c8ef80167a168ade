"""A served function under a real daemon, as its clients see it."""

import os
import shlex
from pathlib import Path
from shutil import which

from support import configured, raises
from vixclient import Code, Error

PROGRAM = """
import os, vixclient

def work(payload):
    if payload == b"refuse":
        vixclient.progress("half")
        raise vixclient.Fatal("never")
    return str(os.getpid())

print("warm")
vixclient.serve(work)
"""


def section():
    Path("work.py").write_text(PROGRAM)
    variables = (f"{name}={value}" for name, value in os.environ.items()
                 if name.startswith(("PYTHON", "LD_", "ASAN_", "TSAN_")))
    return (f"[worker w]\ncommand = {shlex.quote(which('python3'))} work.py\n"
            f"environment = {shlex.join(variables)}\n")


def test_an_attempt_has_its_progress_and_is_marked_fatal(client):
    with configured(section()) as other:
        status = other.wait(other.handle("w", "refuse", retries=1)).status
        attempt = status.last_attempt
        assert (attempt.number, attempt.error) == (1, "never")
        assert (attempt.progress, attempt.fatal) == ("half", True)


def test_handlers_and_metrics_have_the_figures_of_a_worker(client):
    with configured(section()) as other:
        other.submit("w")
        workers = {item.name: item.worker for item in other.handlers()}
        assert workers["echo"] is None
        assert workers["w"].command == [which("python3"), "work.py"]
        assert workers["w"].printed == b"warm\n"
        [worker] = other.metrics().workers
        assert (worker.name, worker.idle, worker.jobs) == ("w", 1, 1)


def test_a_reload_replaces_a_worker_or_says_why_not(client):
    with configured(section()) as other:
        first = other.submit("w").result
        assert other.reload("w") == []
        second = other.submit("w").result
        assert second != first
        Path("other.conf").write_text("[daemon]\nthreads = 77\n" + section())
        assert other.reload() == ["threads"]
        Path("work.py").write_text("import nonesuch")
        with raises(Error, "No module named 'nonesuch'", Code.WRONG_STATE):
            other.reload("w")
        assert other.submit("w").result == second
