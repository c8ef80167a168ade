"""What requests raise. Each survives pickling, and so a process pool."""

from __future__ import annotations

from enum import IntEnum

from ._records import Outcome


class Code(IntEnum):
    """Why a request failed; libvixclient(3) has the meanings."""

    REJECTED = 1
    QUEUE_FULL = 2
    INVALID_ARGUMENT = 3
    STORAGE = 4
    OUTCOME_UNKNOWN = 5
    NEVER_ISSUED = 6
    NOT_ON_RECORD = 7
    WRONG_STATE = 8
    TIMED_OUT = 9
    STOPPED = 10
    LIMIT = 11
    PERMISSION = 12
    VERSION = 13
    PROTOCOL = 14
    NO_MEMORY = 15
    NO_DAEMON = 100
    DISCONNECTED = 101
    STORE_CHANGED = 102
    FORKED = 103


class Error(Exception):
    """A request failed. `id` is the job that this is about, or 0."""

    __module__ = "vixclient"

    def __init__(self, code: int, message: str = "", id: int = 0) -> None:
        super().__init__(code, message, id)
        # A newer library may have a code that this module lacks.
        self.code = next((known for known in Code if known == code), code)
        self.message = message
        self.id = id

    def __str__(self) -> str:
        return self.message


class JobFailed(Exception):
    """A job ended in a state other than `completed`."""

    __module__ = "vixclient"

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        outcome = self.outcome
        cause = outcome.status.error if outcome.status else ""
        cause = cause or f"exit code {outcome.exit_code}"
        return f"job {outcome.id} ended as {outcome.state}: {cause}"
