"""From a caller's arguments to a request's, and from a reply to a result.

Both are dicts that mirror the library's structures. A reply lacks every
member that is zero or empty.
"""

from __future__ import annotations

import os
from typing import Any, Iterable, Iterator, Mapping, Union

from ._errors import Error, JobFailed
from ._records import (
    Data, Duration, Ids, JobId, Outcome, Output, Policy, Tally, Text, Work,
)

Arguments = Mapping[str, object]
Reply = dict[str, Any]
Delivery = tuple[Any, Union[Reply, BaseException], bool]

# The longest that a thread sleeps without looking at Python's signals.
SLICE = 0.1

_NO_OUTPUT = Output(0, b"", b"", 0)

# vixctl's names. They are no aliases, since subprocess has another `env`.
_RENAMED = {
    "cwd": "directory=",
    "env": "variables= to add some, or environment= to replace all",
    "need": 'needs={"gpu": 1}',
}

# Seconds since 1970 outside these years, 2001 and 2286, are a mistake.
_FIRST_DATE, _LAST_DATE = 1e9, 1e10

# The keywords that take a date, and how to say a time relative to now.
_RELATIVE = {
    "at": "from now, write delay=",
    "deadline": "from now, write deadline=time.time() + ",
    "since": "ago, write since=time.time() - ",
    "before": "ago, write before=time.time() - ",
}


def _entries(variables: Mapping[str, Text] | None) -> list[bytes] | None:
    if variables is None:
        return None
    if not isinstance(variables, Mapping):
        kind = type(variables).__name__
        raise TypeError(f"an environment must be a mapping, not {kind}")
    for name in map(os.fsdecode, variables):
        if not name or "=" in name:
            raise ValueError(f"{name!r} cannot name a variable")
    return [
        os.fsencode(name) + b"=" + os.fsencode(value)
        for name, value in variables.items()
    ]


def _check_date(name: str, value: object) -> None:
    if name not in _RELATIVE or not isinstance(value, (int, float)):
        return
    if 0 <= value < _FIRST_DATE:
        raise ValueError(
            f"{name} is a date, not a duration; "
            f"for {value} seconds {_RELATIVE[name]}{value}")
    if value > _LAST_DATE:
        raise ValueError(
            f"{name}={value} is centuries away; "
            "give a datetime, or seconds since 1970 and not milliseconds")


def _prepare(options: Any) -> None:
    for name, value in options.items():
        if name in _RENAMED:
            raise TypeError(f"{name} is no option; write {_RENAMED[name]}")
        _check_date(name, value)
    if isinstance(options.get("needs"), Mapping):
        options["needs"] = [
            {"resource": name, "count": count}
            for name, count in options["needs"].items() if count != 0
        ]


def job(work: Work, payload: Data, options: Any) -> Arguments:
    """`options` are the caller's keywords, and are used up."""
    if options:
        _prepare(options)
    if isinstance(work, str):
        return {"job": {
            "handler": work, "payload": payload, "options": options or None,
        }}
    return {"job": {
        "arguments": work,
        "payload": payload,
        "directory": options.pop("directory", None),
        "environment": _entries(options.pop("environment", None)),
        "variables": _entries(options.pop("variables", None)),
        "descriptors": options.pop("descriptors", None),
        "other_descriptors": options.pop("other_descriptors", None),
        "options": options or None,
    }}


def changes(
    work: Work | None, payload: Data | None, options: Any
) -> dict[str, object]:
    """Each option is unset first, since it may be given its default."""
    options = repeatable(options)
    _prepare(options)
    given = {
        "handler" if isinstance(work, str) else "arguments": work,
        "payload": payload,
        "directory": options.pop("directory", None),
        "variables": _entries(options.pop("variables", None)),
        "options": options,
    }
    unset = [*options] + ([] if payload is None else ["payload"])
    return {"job": given, "unset": unset}


def id_list(ids: Ids) -> Iterable[int]:
    return (ids,) if isinstance(ids, int) else ids


def repeatable(keywords: Mapping[str, object]) -> dict[str, object]:
    """A copy that can be sent more than once."""
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in keywords.items()
    }


def selection(ids: Ids | None, filter: Mapping[str, object]) -> dict[str, Any]:
    selected = repeatable(filter)
    for name, value in selected.items():
        _check_date(name, value)
    if ids is not None:
        selected["ids"] = [*id_list(ids)]
    return selected


def log_query(
    id: int, attempt: int | None, tail: int | None, follow: bool
) -> Arguments:
    return {"query": {
        "id": id, "attempt": attempt, "follow": follow,
        "tail": tail is not None, "lines": tail,
    }}


def drain(
    policy: Policy | None, timeout: Duration | None, wait: bool
) -> Arguments:
    return {"drain": {
        "policy": policy, "has_timeout": timeout is not None,
        "timeout": timeout, "no_wait": not wait,
    }}


def checked(reply: Reply | BaseException) -> Reply:
    if isinstance(reply, BaseException):
        raise reply
    if "error" in reply:
        raise Error(**{"id": reply.get("id", 0), **reply["error"]})
    return reply


def job_id(reply: Reply) -> JobId:
    id = JobId(reply["id"])
    if "existing" in reply:
        id.existing = True
        id.differs = "differs" in reply
    return id


def output(reply: Reply) -> Output:
    if "output" not in reply:
        return _NO_OUTPUT
    out = reply["output"].get("out", {})
    err = reply["output"].get("err", {})
    return Output(
        reply["output"].get("attempt", 0),
        out.get("bytes", b""),
        err.get("bytes", b""),
        out.get("missing", 0) + err.get("missing", 0),
        reply["output"].get("time"),
    )


def outcome(reply: Reply) -> Outcome:
    return Outcome(
        reply["id"],
        reply["state"],
        reply.get("exit_code", 0),
        reply.get("payload", b""),
        output(reply),
        reply.get("status"),
    )


def success(reply: Reply) -> Outcome:
    if reply["state"] != "completed":
        raise JobFailed(outcome(reply))
    return outcome(reply)


def result(reply: Reply) -> bytes:
    return success(reply).result


def tally(reply: Reply) -> Tally:
    members = reply.get("tally", {})
    refusals = [Error(**error) for error in members.get("refusals", ())]
    unchanged = members.get("unchanged", 0)
    return Tally(members.get("count", 0), refusals, unchanged)
