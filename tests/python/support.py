"""Runs the test that is named, with a client of the harness's daemon."""

import contextlib
import fcntl
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

import vixclient

HERE = Path(__file__).parent
PATIENCE = 30


@contextlib.contextmanager
def raises(kind, words, code=None):
    try:
        yield
    except kind as error:
        assert words in str(error), str(error)
        assert code is None or error.code is code, error.code
    else:
        raise AssertionError(f"no {kind.__name__} was raised")


def until(condition):
    """Waits for a state of affairs that announces itself by no event."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.005)


def states(client):
    return [job.state for job in client.list()]


@contextlib.contextmanager
def gate():
    """Gives a command that blocks until the block is left."""
    with open("gate", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield ["flock", "--shared", "gate", "true"]
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)


@contextlib.contextmanager
def configured(text):
    """Gives a client of another daemon, which reads `other.conf`."""
    Path("other.conf").write_text(text)
    start = "vixd --background --socket ./s --state-dir d --config other.conf"
    subprocess.run(start.split(), check=True, capture_output=True)
    with vixclient.Client("s") as client:
        try:
            yield client
        finally:
            client.shutdown("interrupt")


def python(program, **keywords):
    """Starts another interpreter."""
    return subprocess.Popen(["python3", "-c", program], **keywords)


def fork(function):
    """Runs the function in a child, and gives the child's exit code."""
    child = os.fork()
    if child == 0:
        try:
            function()
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    [test] = [
        getattr(importlib.import_module(path.stem), sys.argv[1])
        for path in HERE.glob("test_*.py")
        if f"def {sys.argv[1]}(" in path.read_text()
    ]
    with vixclient.Client() as client:
        test(client)
