"""How Python's values cross to the library and back."""

import gc
import os
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from support import raises, states

LATER = datetime(2036, 5, 4, 3, 2, 1, 123457, timezone(timedelta(hours=2)))


def test_options_come_back_as_they_were_given(client):
    first = client.handle("echo", delay=3600)
    options = dict(
        queue="default", label="é", key="k", priority="high", at=LATER,
        deadline=LATER + timedelta(1), timeout=timedelta(seconds=1.5),
        retries=2, backoff=timedelta(microseconds=7), after=[first],
        allow_after_stop=True)
    status = client.show(client.handle("echo", **options))
    assert status.options == options, status.options
    assert status.started_at is None
    assert status.submitted_at.tzinfo is timezone.utc


def test_times_may_be_numbers_or_local(client):
    def options(**given):
        return client.show(client.handle("echo", **given)).options

    os.environ["TZ"] = "ANY-2"
    time.tzset()
    assert options(at=LATER.replace(tzinfo=None))["at"] == LATER
    assert options(at=LATER.timestamp())["at"] == LATER
    assert options(every=90.5)["every"] == timedelta(seconds=90.5)
    assert options(label=None, timeout=None) == {}


def test_text_may_be_str_bytes_or_a_path_and_need_not_be_utf8(client):
    words = ["printf", "%s", b"\xff", Path("a/b"), os.fsdecode(b"\xfe")]
    outcome = client.submit(words)
    assert outcome.output.stdout == b"\xffa/b\xfe"
    assert outcome.status.arguments == [os.fsdecode(word) for word in words]


def test_a_payload_may_be_any_buffer_up_to_the_limit(client):
    for payload in bytearray(b"ab"), memoryview(b"abcd")[::2], bytes(16 << 20):
        assert client.submit("echo", payload).result == bytes(payload)


def test_a_bad_argument_is_named_and_makes_no_job(client):
    for kind, words, work, options in [
        (TypeError, "unexpected keyword argument 'retry'", "e", {"retry": 1}),
        (TypeError, "argument 'directory'", "e", {"directory": "/"}),
        (TypeError, "payload must be bytes or str", "e", {"payload": [1]}),
        (TypeError, "arguments must be a list, not bytes", b"ls", {}),
        (TypeError, "arguments must be str, bytes or a path", ["ls", 1], {}),
        (TypeError, "timeout must be a timedelta or", "e", {"timeout": "1s"}),
        (TypeError, "at must be a datetime", "e", {"at": timedelta(1)}),
        (TypeError, "after must be a list, not int", "e", {"after": 1}),
        (TypeError, "retries must be an int", "e", {"retries": 1.0}),
        (TypeError, "must be True or False", "e", {"allow_after_stop": "no"}),
        (TypeError, "must be a mapping", ["ls"], {"variables": ["A=b"]}),
        (ValueError, "cannot name a var", ["ls"], {"variables": {"A=": ""}}),
        (ValueError, "label must be free of NUL", "e", {"label": "a\0b"}),
        (ValueError, "retries must be from 0", "e", {"retries": 1 << 32}),
        (ValueError, "after must be from 0", "e", {"after": [-1]}),
        (ValueError, "delay must be 0 seconds or", "e", {"delay": -1}),
        (ValueError, "not nan", "e", {"delay": float("nan")}),
        (ValueError, "priority must be 'lowest'", "e", {"priority": "top"}),
        (ValueError, "an input, an output", ["ls"], {"descriptors": [0]}),
    ]:
        for submit in client.submit, client.futures.submit:
            with raises(kind, words):
                submit(work, **options)
    assert states(client) == []


def test_a_number_that_is_no_date_is_refused_with_what_to_write(client):
    id = client.handle("echo", hold=True)
    for words, options in [
        ("deadline=time.time() + 60", {"deadline": 60}),
        ("delay=1.5", {"at": 1.5}),
        ("delay=0", {"at": 0}),
        ("not milliseconds", {"at": LATER.timestamp() * 1000}),
    ]:
        with raises(ValueError, words):
            client.post("echo", **options)
        with raises(ValueError, words):
            client.edit(id, **options)
    for name in "since", "before":
        with raises(ValueError, f"write {name}=time.time"):
            client.cancel(**{name: 3600})
    assert len(states(client)) == 1


def test_an_option_that_vixctl_names_otherwise_is_pointed_to(client):
    for words, options in [
        ("write directory=", {"cwd": "/"}),
        ("write variables=", {"env": {"A": "b"}}),
        ("write needs=", {"need": "gpu"}),
    ]:
        with raises(TypeError, words):
            client.post(["true"], **options)
        with raises(TypeError, words):
            client.edit(1, **options)


def test_a_filter_or_an_id_that_names_nothing_never_means_all(client):
    client.handle("echo")
    with raises(ValueError, "states must be one or more"):
        list(client.list(states=[]))
    with raises(ValueError, "not 'done'"):
        list(client.list(states=["done"]))
    with raises(ValueError, "id must be 1 or more"):
        client.show(None)


def test_requests_leave_no_objects_behind(client):
    def requests():
        for _ in range(200):
            client.submit("echo", "text", label="a", timeout=timedelta(1))
            client.futures.submit("echo", bytearray(1)).result()
            client.show(id)
            with raises(ValueError, "NUL"):
                client.post(["ls", "a", "\0"])
        gc.collect()
        return sys.getallocatedblocks()

    id = client.wait(client.handle(["true"], after=[], retries=1)).id
    # Python's own caches fill for a while; a leak grows in every round.
    counts = [requests()]
    while len(counts) < 2 or counts[-1] - counts[-2] >= 100:
        assert len(counts) < 20, counts
        counts.append(requests())
