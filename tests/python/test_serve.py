"""vixclient.serve, with this test in the daemon's place."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import vixclient
from support import python

# Each payload is an expression, whose value is the result.
PROGRAM = """if True:
    import os, subprocess, sys, threading, vixclient

    def throw(error):
        raise error

    vixclient.serve(lambda payload: eval(payload))
"""


class Worker:
    def __init__(self, stream):
        self.stream = stream

    def receive(self):
        word, size = self.stream.readline().split()
        return word.decode(), self.stream.read(int(size))

    def send(self, expression):
        self.stream.write(b"job %d 7 2 later\n" % len(expression))
        self.stream.write(expression.encode())
        self.stream.flush()

    def run(self, expression):
        self.send(expression)
        return self.receive()


@contextlib.contextmanager
def worker(status=0):
    ours, theirs = socket.socketpair()
    with theirs, open("printed", "w") as printed:
        process = python(
            "import os; os.dup2(0, 3); os.close(0); os.open('/', 0)\n"
            f"{PROGRAM}", stdin=theirs, stdout=printed, stderr=printed)
    with ours, ours.makefile("rwb") as stream:
        assert stream.readline() == b"ready\n"
        yield Worker(stream)
    assert process.wait() == status


def printed():
    return Path("printed").read_text()


def test_serve_answers_with_what_the_function_returns(client):
    with worker() as served:
        assert served.run(r"b'\n\xff'") == ("ok", b"\n\xff")
        assert served.run("chr(233)") == ("ok", "é".encode())
        assert served.run("None") == ("ok", b"")
        assert served.run("bytearray(16 << 20)") == ("ok", bytes(16 << 20))
        assert served.run("''" + " " * (1 << 20)) == ("ok", b"")
        assert served.run("str(vixclient.current_job())") == (
            "ok", b"Job(id=7, attempt=2)")


def test_a_result_that_cannot_be_sent_is_fatal_to_that_job_alone(client):
    with worker() as served:
        assert served.run("{}") == (
            "fatal", b"the function must return bytes, str or None, not dict")
        word, message = served.run("bytes((16 << 20) + 1)")
        assert word == "fatal" and b"larger than 16 MiB" in message
        assert served.run("'fine'") == ("ok", b"fine")


def test_an_exception_fails_the_job_after_its_traceback_is_printed(client):
    with worker() as served:
        assert served.run("int('x')") == (
            "fail", b"ValueError: invalid literal for int() with base 10: 'x'")
        assert printed().startswith("Traceback")
        assert "_worker.py" not in printed()
        assert served.run("1 +")[1].startswith(b"SyntaxError")
        assert served.run("throw(vixclient.Fatal('no'))") == ("fatal", b"no")
        assert served.run(r"throw(OSError('\udcff'))") == (
            "fail", rb"OSError: \udcff")
        assert served.run("throw(BrokenPipeError())")[0] == "fail"
        assert served.run("throw(GeneratorExit())")[0] == "fail"
        assert served.run("sys.stderr.close() or 1 / 0")[0] == "fail"


def test_what_is_printed_is_out_before_the_answer(client):
    with worker() as served:
        assert served.run("print('ok 0', end='')") == ("ok", b"")
        assert printed() == "ok 0"


def test_progress_comes_before_the_answer_and_is_idle_elsewhere(client):
    vixclient.progress("nobody listens")
    assert vixclient.current_job() is None
    with worker() as served:
        assert served.run("vixclient.progress(50)") == ("progress", b"50")
        assert served.receive() == ("ok", b"")


def test_an_exit_ends_the_worker_and_is_seen_despite_its_threads(client):
    with worker(status=5) as served:
        os.mkfifo("fifo")
        served.send("threading.Thread(target=os.open, args=['fifo', 0])"
                    ".start() or sys.exit(5)")
        assert served.stream.read() == b""
        open("fifo", "w").close()


def test_an_exit_is_seen_though_a_forked_child_has_the_descriptor(client):
    with worker(status=5) as served:
        os.mkfifo("fifo")
        served.send("sys.exit(5) if os.fork() else open('fifo').read()")
        assert served.stream.read() == b""
        open("fifo", "w").close()


def test_a_childs_exit_leaves_the_worker_connected(client):
    with worker() as served:
        assert served.run("str(os.wait()[1]) if os.fork() else sys.exit()"
                          ) == ("ok", b"0")


def test_the_functions_children_never_answer(client):
    with worker() as served:
        assert served.run("os.fork() and os.wait() and 'parent' or 'child'"
                          ) == ("ok", b"parent")
        assert served.run("str(os.system('test -S /proc/self/fd/3') != 0)"
                          ) == ("ok", b"True")


def test_serve_says_what_to_do_when_it_is_run_by_hand(client):
    process = python(PROGRAM, stderr=subprocess.PIPE, text=True)
    message = process.communicate()[1]
    assert process.returncode == 1 and message.count("\n") == 1
    assert "[worker] section" in message
