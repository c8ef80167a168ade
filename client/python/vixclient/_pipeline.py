"""Requests in flight together, on one connection.

A thread writes what the library has buffered and settles the futures. It
lives only while some are pending, and is no daemon thread: a program does
not exit with a job unsent.
"""

from __future__ import annotations

import os
import select
import threading
import time
import traceback
from concurrent.futures import Future
from typing import Callable, TypeVar

from ._errors import Code, Error
from ._messages import SLICE, Arguments, Delivery, Reply, checked
from ._native import Connection

T = TypeVar("T")


class _Thread(threading.Thread):
    """One that settles futures."""


class _Request(Future[T]):
    def __init__(self, convert: Callable[[Reply], T], process: int) -> None:
        super().__init__()
        self._convert = convert
        self._process = process
        self.set_running_or_notify_cancel()

    def settle(self, reply: Reply | BaseException) -> None:
        try:
            value = self._convert(checked(reply))
        except Exception as error:
            # Its traceback would tie this future into a cycle.
            self.set_exception(error.with_traceback(None))
        else:
            self.set_result(value)

    def _check_can_end(self) -> None:
        if self._process != os.getpid() and not self.done():
            raise Error(Code.FORKED, "the request was made before a fork, "
                        "so its reply goes to the parent")
        if isinstance(threading.current_thread(), _Thread) and not self.done():
            raise RuntimeError("a future's callback cannot wait for another "
                               "future; add a callback to that one")

    def result(self, timeout: float | None = None) -> T:
        self._check_can_end()
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._check_can_end()
        return super().exception(timeout)


class Pipeline:
    """It belongs to the process that made it."""

    def __init__(self, config: Arguments, patience: float) -> None:
        self._patience = patience
        self._process = os.getpid()
        self._lock = threading.RLock()  # of all that follows
        self._replies: list[Delivery] = []
        self._connection = Connection(config, self._replies)
        self._poll = select.poll()
        self._poll.register(self._connection, select.POLLIN)
        self._thread: threading.Thread | None = None
        self._closed = False

    def send(
        self, name: str, arguments: Arguments, convert: Callable[[Reply], T]
    ) -> Future[T]:
        request = _Request(convert, self._process)
        with self._lock:
            if self._closed:
                raise ValueError("the client is closed")
            if not self._thread:
                thread = _Thread(
                    target=self._run, name="vixclient", daemon=False)
                thread.start()
                self._thread = thread
            if self._connection.busy():
                self._wait_for_room()
            self._connection.send(request, name, arguments)
        return request

    def _wait_for_room(self) -> None:
        """The library would wait itself, but not end for Ctrl-C."""
        deadline = time.monotonic() + self._patience
        while self._connection.busy():
            if time.monotonic() > deadline:
                raise Error(
                    Code.QUEUE_FULL,
                    f"vixd has taken too little for {self._patience:g}s, "
                    "so this request was not sent; try later")
            self._connection.process(SLICE)

    def _collect(self) -> list[Delivery] | None:
        """None when the thread has nothing more to do."""
        with self._lock:
            if not self._closed:
                self._connection.process(0)
            batch, self._replies[:] = self._replies[:], []
            if batch or self._connection.pending():
                return batch
            self._thread = None
            return None

    def _run(self) -> None:
        while (batch := self._collect()) is not None:
            if not batch:
                self._poll.poll(SLICE * 1000)
            for request, reply, _ in batch:
                try:
                    request.settle(reply)
                except BaseException:  # such as a callback's sys.exit()
                    traceback.print_exc()

    def join(self) -> None:
        thread = self._thread
        if thread and thread is not threading.current_thread():
            thread.join()

    def close(self) -> None:
        """Ends what is pending with an error."""
        with self._lock:
            self._closed = True
            self._connection.close()
        self.join()
