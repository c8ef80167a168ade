"""The types of what is sent and of what comes back.

native/layouts.c fills most of these classes, member by member, by name.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import (
    TYPE_CHECKING, Iterable, Literal, Mapping, Protocol, Sequence, TypedDict,
    Union,
)

if TYPE_CHECKING:
    from ._errors import Error

Text = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Data = Union[bytes, bytearray, memoryview, str]
Duration = Union[timedelta, float]
Time = Union[datetime, float]
Work = Union[str, Sequence[Text]]  # a handler's name, or a command's words
Ids = Union[int, Iterable[int]]

State = Literal[
    "waiting", "queued", "running",
    "completed", "failed", "timed_out", "cancelled", "skipped", "interrupted",
]
Priority = Literal["lowest", "low", "normal", "high", "highest"]
Policy = Literal["drain", "finish", "detach", "interrupt"]


class File(Protocol):
    def fileno(self) -> int: ...


class Need(TypedDict, total=False):
    resource: Text
    count: int


class Options(TypedDict, total=False):
    """The keywords of post, handle and submit. None asks for the default."""

    queue: Text | None
    label: Text | None
    key: Text | None
    priority: Priority | None
    timeout: Duration | None
    deadline: Time | None
    delay: Duration | None
    at: Time | None
    every: Duration | None
    retries: int | None
    backoff: Duration | None
    after: Iterable[int] | None
    allow_after_stop: bool | None
    replace: bool | None
    once: bool | None
    slots: int | None
    memory: int | None  # in bytes
    needs: Mapping[str, int] | Sequence[Need] | None  # {"gpu": 2}
    hold: bool | None
    cron: Text | None
    zone: Text | None
    after_any: Iterable[int] | None
    no_retry_on: Iterable[int] | None

    # Of a command alone.
    directory: Text | None
    environment: Mapping[str, Text] | None
    variables: Mapping[str, Text] | None
    descriptors: Sequence[int | File | None] | None
    other_descriptors: Iterable[int | File] | None


class Filter(TypedDict, total=False):
    """The keywords that select jobs."""

    states: Iterable[State] | None
    queue: Text | None
    label: Text | None  # a final * matches any ending
    key: Text | None
    since: Time | None
    before: Time | None


class JobId(int):
    """The id of a job, and how the job came about."""

    existing = False  # no job was made: this one has the same key
    differs = False  # and it has other work or options


@dataclass(frozen=True)
class Holding:
    resource: str
    item: str
    amount: int


@dataclass(frozen=True)
class Attempt:
    number: int
    state: State
    started_at: datetime | None
    finished_at: datetime | None
    exit_code: int | None
    signal: int
    error: str
    note: str
    unconfirmed: bool
    user_time: timedelta
    system_time: timedelta
    peak_memory: int
    stored_bytes: int
    missing_bytes: int
    progress: str  # the last that it reported, unless it completed
    fatal: bool
    process_id: int
    holdings: list[Holding]
    memory: int


@dataclass(frozen=True)
class Status:
    id: int
    state: State
    verb: Literal["post", "submit", "handle"]
    queue: str
    handler: str
    arguments: list[str]
    directory: str
    options: Options
    submitted_at: datetime | None  # None only in a brief list
    started_at: datetime | None
    finished_at: datetime | None
    due_at: datetime | None
    attempt_count: int
    attempts: list[Attempt]
    error: str
    reason: str
    logs_removed: bool
    variables: list[str]  # their names

    @property
    def last_attempt(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None


@dataclass(frozen=True)
class Output:
    attempt: int
    stdout: bytes
    stderr: bytes
    missing: int  # bytes that were written and not stored
    time: datetime | None = None  # by when a followed piece was written


@dataclass(frozen=True)
class Event:
    kind: Literal["state", "attempt", "progress", "missed"]
    time: datetime
    id: int
    state: State | None  # None with "missed"
    queue: str
    label: str
    key: str
    attempt: int
    ended: Attempt | None
    error: str
    progress: str
    due_at: datetime | None
    missed: int


@dataclass(frozen=True)
class Outcome:
    id: int
    state: State
    exit_code: int  # as vixctl's
    result: bytes  # of a call
    output: Output  # of a submitted command
    status: Status | None  # only a completed call may lack it


@dataclass(frozen=True)
class Tally:
    count: int  # of the jobs that were changed
    refusals: list[Error]  # one for each id that was not
    unchanged: int = 0  # jobs that were held, or released, already


@dataclass(frozen=True)
class Daemon:
    software: str
    socket: str
    user_id: int
    process_id: int
    store_id: int


@dataclass(frozen=True)
class Queue:
    name: str
    slots: int
    paused: bool
    launcher: list[str]
    waiting: int
    queued: int
    running: int
    completed: int
    failed: int
    timed_out: int
    cancelled: int
    skipped: int
    interrupted: int
    failed_rounds: int
    slots_taken: int
    start_interval: timedelta


@dataclass(frozen=True)
class Resource:
    name: str
    total: int
    free: int
    items: list[str]
    free_items: list[str]
    variable: str


@dataclass(frozen=True)
class Worker:
    name: str
    processes: int  # as configured
    starting: int
    idle: int
    busy: int
    restarts: int
    jobs: int
    error: str  # why it cannot start

    # These two are empty in the metrics.
    command: list[str]
    printed: bytes  # the last 8 KiB, outside its jobs


@dataclass(frozen=True)
class Handler:
    name: str
    description: str
    plugin: str
    on_loop: bool
    idempotent: bool
    pure_wait: bool
    worker: Worker | None


@dataclass(frozen=True)
class Histogram:
    bounds: list[timedelta]
    counts: list[int]
    total_seconds: float


@dataclass(frozen=True)
class Metrics:
    worker_count: int
    idle_workers: int
    busy_workers: int
    waiting_tasks: int
    pending_tasks: int
    active_tasks: int
    submitted_tasks: int
    rejected_tasks: int
    completed_tasks: int
    failed_tasks: int
    timed_out_tasks: int
    cancelled_tasks: int
    skipped_tasks: int
    interrupted_tasks: int
    wait_time: Histogram
    run_time: Histogram
    queues: list[Queue]
    phase: Literal["running", "stopping", "stopped"]
    started_at: datetime
    storage_error: str
    workers: list[Worker]
    resources: list[Resource]
