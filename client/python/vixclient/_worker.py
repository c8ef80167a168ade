"""The worker's side of vix-worker(7)."""

from __future__ import annotations

import io
import os
import stat
import sys
import threading
from typing import Callable, NamedTuple

from ._records import Data

_DESCRIPTOR = 3
_MAX_RESULT_SIZE = 16 << 20
_MAX_TEXT_SIZE = 4096


class Fatal(Exception):
    """Raised by a served function: the job fails, and is not retried."""

    __module__ = "vixclient"


class Job(NamedTuple):
    id: int
    attempt: int  # from 1


class _Channel:
    def __init__(self) -> None:
        self.process = os.getpid()
        self.reader = open(_DESCRIPTOR, "rb", closefd=False)
        self.lock = threading.RLock()  # of writes, and of the end of a job
        self.words: list[bytes] = []  # the running job's first line

    def receive(self) -> bytes | None:
        """The next payload, or None once vixd has hung up."""
        words = self.reader.readline().split()
        if len(words) < 4:
            return None
        size = int(words[1])
        payload = self.reader.read(size)
        self.words = words
        return payload if len(payload) == size else None

    def send(self, word: bytes, body: bytes) -> None:
        message = b"%b %d\n%b" % (word, len(body), body)
        written = os.write(_DESCRIPTOR, message)
        while written < len(message):
            written += os.write(_DESCRIPTOR, memoryview(message)[written:])

    def close(self) -> None:
        """Tells vixd at once, though a thread or child holds up the exit."""
        import socket

        if self.process == os.getpid():
            with socket.socket(fileno=_DESCRIPTOR) as connection:
                connection.shutdown(socket.SHUT_WR)


_channel: _Channel | None = None


def current_job() -> Job | None:
    """The job that this worker is running, if any."""
    words = _channel.words if _channel else None
    return Job(int(words[2]), int(words[3])) if words else None


def progress(text: object) -> None:
    """Sets what `show` and `list` say of the job. Idle outside of one."""
    channel = _channel
    if channel and channel.process == os.getpid():
        body = _text(str(text))
        with channel.lock:
            if channel.words:
                channel.send(b"progress", body)


def _text(text: str) -> bytes:
    return text.encode(errors="backslashreplace")[:_MAX_TEXT_SIZE]


def _result(value: Data | None) -> bytes:
    if isinstance(value, str):
        value = value.encode()
    elif value is None:
        value = b""
    elif isinstance(value, (bytearray, memoryview)):
        value = bytes(value)
    elif not isinstance(value, bytes):
        raise Fatal("the function must return bytes, str or None, "
                    f"not {type(value).__name__}")
    if len(value) > _MAX_RESULT_SIZE:
        raise Fatal("the result is larger than 16 MiB; write it to a file")
    return value


def _failure(error: BaseException) -> tuple[bytes, bytes]:
    import traceback

    _flush()
    # Without this module's own frame.
    frames = error.__traceback__ and error.__traceback__.tb_next
    try:
        traceback.print_exception(type(error), error, frames)
    except (OSError, ValueError):
        pass  # the function has closed stderr
    if isinstance(error, Fatal):
        return b"fatal", _text(str(error) or "Fatal")
    lines = traceback.format_exception_only(type(error), error)
    # A SyntaxError begins with its place, indented.
    summary = next(line for line in lines if not line.startswith(" "))
    return b"fail", _text(summary.strip())


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass  # the function has closed or replaced it


def _run(channel: _Channel, function: Callable[[bytes], Data | None]) -> None:
    while (payload := channel.receive()) is not None:
        try:
            word, body = b"ok", _result(function(payload))
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            word, body = _failure(error)
        _flush()  # the job's logs end at the answer
        if channel.process != os.getpid():
            # A child that the function forked has no job to answer.
            os._exit(word != b"ok")
        with channel.lock:
            channel.words = []
            channel.send(word, body)


def _is_socket(descriptor: int) -> bool:
    try:
        return stat.S_ISSOCK(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def serve(function: Callable[[bytes], Data | None]) -> None:
    """Runs the function on each job's payload, until vixd hangs up.

    What it returns is the result. An exception fails the attempt, and leaves
    its traceback in the job's logs.
    """
    global _channel
    if not _is_socket(_DESCRIPTOR):
        sys.exit("this program is a worker, which vixd starts: name it in a "
                 "[worker] section, as vix-worker(7) says")
    os.set_inheritable(_DESCRIPTOR, False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # So that `logs` is live, and keeps what was printed before a crash.
        sys.stdout.reconfigure(line_buffering=True)
    _flush()
    _channel = channel = _Channel()
    try:
        os.write(_DESCRIPTOR, b"ready\n")
        _run(channel, function)
    except ConnectionError:
        pass  # vixd hung up
    finally:
        _channel = None
        channel.close()
