"""Requests that block, each on a connection that no other is using.

So threads share nothing but the list of idle connections, and a wait that
is interrupted can hang up, which cancels the job if it was submitted. After
a fork, the library gives the child connections of its own.
"""

from __future__ import annotations

from typing import Iterator

from ._messages import SLICE, Arguments, Delivery, Reply, checked
from ._native import Connection


class Pool:
    def __init__(self, config: Arguments) -> None:
        self._config = config
        self._closed = False
        self._idle = [self._open()]

    def _open(self) -> tuple[Connection, list[Delivery]]:
        replies: list[Delivery] = []
        return Connection(self._config, replies), replies

    def _take(self) -> tuple[Connection, list[Delivery]]:
        if self._closed:
            raise ValueError("the client is closed")
        try:
            return self._idle.pop()
        except IndexError:
            return self._open()

    def _give_back(self, idle: tuple[Connection, list[Delivery]]) -> None:
        self._idle.append(idle)
        if self._closed:
            self._idle.clear()

    def ask(self, name: str, arguments: Arguments) -> Reply:
        connection, replies = taken = self._take()
        try:
            connection.send(None, name, arguments)
            while not replies:
                connection.process(SLICE)
        except BaseException:
            connection.close()
            raise
        reply = replies.pop()[1]
        self._give_back(taken)
        return checked(reply)

    def stream(self, name: str, arguments: Arguments) -> Iterator[Reply]:
        """Yields what the library shows as progress, as it comes."""
        connection, replies = self._take()
        try:
            connection.send(None, name, arguments, True)
            while True:
                while not replies:
                    connection.process(SLICE)
                batch, replies[:] = replies[:], []
                for _, reply, is_last in batch:
                    piece = checked(reply)
                    if is_last:
                        return
                    yield piece
        finally:
            connection.close()

    def close(self) -> None:
        self._closed = True
        self._idle.clear()
