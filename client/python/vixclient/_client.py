"""The client, and its requests that block."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any, Iterator, Sequence, cast

from . import _messages as messages
from ._futures import Futures
from ._pool import Pool
from ._records import (
    Daemon, Data, Duration, Event, Filter, Handler, Ids, JobId, Metrics,
    Options, Outcome, Output, Policy, Queue, Resource, Status, Tally, Text,
    Work,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Client:
    """A way to vixd, for any number of threads and of forked processes.

    It connects at its first request, and again after a restart.
    """

    def __init__(
        self, socket: Text | None = None, *, system: bool = False,
        patience: Duration = 30, wait_for_daemon: bool = False,
    ) -> None:
        config = {
            "socket": socket, "system": system, "patience": patience,
            "wait_for_daemon": wait_for_daemon,
        }
        self._pool = Pool(config)
        self._ask = self._pool.ask
        if isinstance(patience, timedelta):
            patience = patience.total_seconds()
        self.futures = Futures(config, patience)

    def close(self, *, wait: bool = True) -> None:
        """Waits for pending futures, or else ends them with an error."""
        try:
            self.futures._close(wait)
        finally:
            self._pool.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, raised: object, *details: object) -> None:
        # After an ordinary exception, the jobs that were posted still go.
        self.close(wait=raised is not KeyboardInterrupt)

    # Making jobs

    def post(
        self, work: Work, payload: Data = b"", **options: Unpack[Options]
    ) -> JobId:
        """Stores a job: a handler's name, or a list of a command's words."""
        job = messages.job(work, payload, options)
        return messages.job_id(self._ask("post", job))

    def handle(
        self, work: Work, payload: Data = b"", **options: Unpack[Options]
    ) -> JobId:
        """Like post, and the job's outcome and result are kept."""
        job = messages.job(work, payload, options)
        return messages.job_id(self._ask("handle", job))

    def submit(
        self, work: Work, payload: Data = b"", *, check: bool = True,
        **options: Unpack[Options],
    ) -> Outcome:
        """Runs a job. With `check`, raises JobFailed unless it completes."""
        reply = self._ask("submit", messages.job(work, payload, options))
        return messages.success(reply) if check else messages.outcome(reply)

    # Waiting

    def wait(self, ids: Ids, *, timeout: Duration | None = None) -> Outcome:
        """The outcome of a job, or of the first of several to end."""
        arguments = {"ids": messages.id_list(ids), "timeout": timeout}
        return messages.outcome(self._ask("wait", arguments))

    def wait_idle(self, *, timeout: Duration | None = None) -> None:
        """Waits until nothing runs, and nothing that is queued can start."""
        self._ask("wait_idle", {"timeout": timeout})

    def result(self, id: int, *, timeout: Duration | None = None) -> bytes:
        """What a call that was given to handle returns, or JobFailed."""
        if timeout is not None:
            self.wait(id, timeout=timeout)
        return messages.result(self._ask("result", {"id": id}))

    # Looking

    def show(self, id: int) -> Status:
        if not id:  # which to the library is the newest job
            raise ValueError(f"id must be 1 or more, not {id!r}")
        return cast(Status, self._ask("show", {"id": id})["status"])

    def payload(self, id: int) -> bytes:
        """A job's input, unless it was a completed post or a submit."""
        return bytes(self._ask("get_payload", {"id": id}).get("payload", b""))

    def list(
        self, ids: Ids | None = None, *, brief: bool = False,
        **filter: Unpack[Filter],
    ) -> Iterator[Status]:
        """The jobs on record by rising id, fetched a page at a time."""
        query = messages.selection(ids, filter)
        query["brief"] = brief
        while query.get("ids") != []:
            page = self._ask("list", {"filter": query}).get("page", {})
            yield from page.get("jobs", ())
            if "cursor" not in page:
                return
            query["cursor"] = page["cursor"]

    def latest(self, count: int, **filter: Unpack[Filter]) -> Sequence[Status]:
        """The jobs that finished last, the very last first; at most 1000."""
        if not count:  # which to the library is the most that it can give
            return []
        query = dict(filter, latest=True, limit=count)
        page = self._ask("list", {"filter": query}).get("page", {})
        return [*page.get("jobs", ())]

    def logs(
        self, id: int, *, attempt: int | None = None, tail: int | None = None
    ) -> Output:
        """What a job has written so far."""
        query = messages.log_query(id, attempt, tail, follow=False)
        return messages.output(self._ask("logs", query))

    def follow(
        self, id: int, *, attempt: int | None = None, tail: int | None = None
    ) -> Iterator[Output]:
        """What a job writes, piece by piece, until it has ended."""
        query = messages.log_query(id, attempt, tail, follow=True)
        for reply in self._pool.stream("logs", query):
            yield messages.output(reply)

    def events(
        self, ids: Ids | None = None, **filter: Unpack[Filter]
    ) -> Iterator[Event]:
        """What happens to the selected jobs from this call on, for ever."""
        selection = messages.selection(ids, filter)
        if selection.get("ids") == []:
            raise ValueError("ids must be one or more")
        replies = self._pool.stream("events", {"filter": selection})
        next(replies)  # the empty batch with which they begin
        return (
            event for reply in replies
            for event in reply.get("events", {}).get("items", ())
        )

    def _items(self, name: str) -> Sequence[Any]:
        return [*self._ask("get_" + name, {}).get(name, {}).get("items", ())]

    def queues(self) -> Sequence[Queue]:
        return self._items("queues")

    def handlers(self) -> Sequence[Handler]:
        return self._items("handlers")

    def resources(self) -> Sequence[Resource]:
        return [*self._ask("get_queues", {})["queues"].get("resources", ())]

    def metrics(self) -> Metrics:
        return cast(Metrics, self._ask("get_metrics", {})["metrics"])

    def daemon(self) -> Daemon:
        return cast(Daemon, self._ask("get_daemon", {})["daemon"])

    # Changing jobs

    def _change(
        self, name: str, ids: Ids | None, filter: Filter, **arguments: object
    ) -> Tally:
        selection = messages.selection(ids, filter)
        if None in selection.values():  # it would select more than was meant
            raise ValueError("a keyword that selects jobs is None")
        if any(value in ([], (), set()) for value in selection.values()):
            return Tally(0, [])
        if name not in ("cancel", "retry", "forget"):
            arguments["filter"] = selection
        elif filter or ids is None:
            name, arguments["filter"] = name + "_selected", selection
        else:
            arguments["ids"] = selection["ids"]
        tally = messages.tally(self._ask(name, arguments))
        if isinstance(ids, int) and tally.refusals:
            raise tally.refusals[0]
        return tally

    def cancel(
        self, ids: Ids | None = None, *, force: bool = False,
        **filter: Unpack[Filter],
    ) -> Tally:
        """A lone id that is refused raises; otherwise see `refusals`."""
        return self._change("cancel", ids, filter, force=force)

    def retry(self, ids: Ids | None = None, **filter: Unpack[Filter]) -> Tally:
        return self._change("retry", ids, filter)

    def forget(
        self, ids: Ids | None = None, **filter: Unpack[Filter]
    ) -> Tally:
        return self._change("forget", ids, filter)

    def hold(self, ids: Ids | None = None, **filter: Unpack[Filter]) -> Tally:
        """Keeps jobs from starting, and suspends the commands that run."""
        return self._change("hold", ids, filter)

    def release(
        self, ids: Ids | None = None, **filter: Unpack[Filter]
    ) -> Tally:
        return self._change("release", ids, filter)

    def edit(
        self, ids: Ids | None = None, work: Work | None = None,
        payload: Data | None = None, *, where: Filter | None = None,
        first: bool = False, now: bool = False, retry: bool = False,
        **options: Unpack[Options],
    ) -> Tally:
        """Changes jobs that are not running. An option of None is unset."""
        changes = messages.changes(work, payload, options)
        changes.update(first=first, now=now, retry=retry)
        return self._change("edit", ids, where or {}, changes=changes)

    def clear(
        self, queue: Text | None = None, *, waiting: bool = False
    ) -> Tally:
        """Cancels what is queued, in one queue or in all."""
        arguments = {"name": queue, "waiting": waiting}
        return messages.tally(self._ask("clear", arguments))

    # Changing queues and the daemon

    def set_slots(self, queue: Text, slots: int) -> None:
        self._ask("set_slots", {"name": queue, "slots": slots})

    def set_rate(self, queue: Text, interval: Duration | None) -> None:
        """Starts are at least so far apart: 0.2 is five a second."""
        self._ask("set_rate", {"name": queue, "interval": interval})

    def remove_queue(self, queue: Text) -> None:
        self._ask("remove_queue", {"name": queue})

    def pause(self, queue: Text | None = None) -> None:
        self._ask("set_paused", {"name": queue, "paused": True})

    def resume(self, queue: Text | None = None) -> None:
        self._ask("set_paused", {"name": queue, "paused": False})

    def reload(self, worker: Text | None = None) -> Sequence[str]:
        """As `vixctl reload`. Returns the keys that need a restart."""
        reply = self._ask("reload", {"name": worker})
        return [*reply.get("needing_restart", ())]

    def stop(
        self, policy: Policy | None = None, *,
        timeout: Duration | None = None, wait: bool = True,
    ) -> None:
        self._ask("stop", messages.drain(policy, timeout, wait))

    def start(self) -> None:
        self._ask("start", {})

    def shutdown(
        self, policy: Policy | None = None, *,
        timeout: Duration | None = None, wait: bool = True,
    ) -> None:
        self._ask("shutdown", messages.drain(policy, timeout, wait))
