"""The requests that are worth having many of in flight."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Callable, TypeVar

from . import _messages as messages
from ._messages import Arguments, Reply
from ._records import Data, Duration, Ids, JobId, Options, Outcome, Work

if TYPE_CHECKING:
    from concurrent.futures import Future

    from typing_extensions import Unpack

    from ._pipeline import Pipeline

T = TypeVar("T")


class Futures:
    """Like the client's methods, but each returns a future at once."""

    def __init__(self, config: Arguments, patience: float) -> None:
        self._config = config
        self._patience = patience
        self._pipelines: dict[int, Pipeline] = {}  # by process
        self._closed = False

    def _send(
        self, name: str, arguments: Arguments, convert: Callable[[Reply], T]
    ) -> Future[T]:
        pipeline = self._pipelines.get(os.getpid()) or self._open()
        return pipeline.send(name, arguments, convert)

    def _open(self) -> Pipeline:
        # Most programs need no futures, which take long to import.
        from ._pipeline import Pipeline

        if self._closed:
            raise ValueError("the client is closed")
        pipeline = Pipeline(self._config, self._patience)
        return self._pipelines.setdefault(os.getpid(), pipeline)

    def _close(self, wait: bool) -> None:
        self._closed = True
        if pipeline := self._pipelines.get(os.getpid()):
            try:
                if wait:
                    pipeline.join()
            finally:
                pipeline.close()

    def post(
        self, work: Work, payload: Data = b"", **options: Unpack[Options]
    ) -> Future[JobId]:
        job = messages.job(work, payload, options)
        return self._send("post", job, messages.job_id)

    def handle(
        self, work: Work, payload: Data = b"", **options: Unpack[Options]
    ) -> Future[JobId]:
        job = messages.job(work, payload, options)
        return self._send("handle", job, messages.job_id)

    def submit(
        self, work: Work, payload: Data = b"", *, check: bool = True,
        **options: Unpack[Options],
    ) -> Future[Outcome]:
        job = messages.job(work, payload, options)
        convert = messages.success if check else messages.outcome
        return self._send("submit", job, convert)

    def wait(
        self, ids: Ids, *, timeout: Duration | None = None
    ) -> Future[Outcome]:
        arguments = {"ids": messages.id_list(ids), "timeout": timeout}
        return self._send("wait", arguments, messages.outcome)

    def result(self, id: int) -> Future[bytes]:
        return self._send("result", {"id": id}, messages.result)
