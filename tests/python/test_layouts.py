"""The module against <vix/client.h>, where the compiler cannot compare."""

import dataclasses
import re
import typing

import vixclient
from support import HERE

CLIENT = HERE.parent.parent / "client"
HEADER = re.sub(
    r"/\*.*?\*/", "", (CLIENT / "include/vix/client.h").read_text(),
    flags=re.S)
LAYOUTS = (CLIENT / "python/native/layouts.c").read_text()


def declaration(opening):
    return re.search(opening + r" \{(.*?)\};", HEADER, re.S)[1]


def bound(tag):
    return set(re.findall(rf"\({tag}, (\w+)", LAYOUTS))


def test_every_member_of_every_structure_is_bound(client):
    counts = set(re.findall(r"ARRAY\((\w+), \w+, \w+, (\w+)\)", LAYOUTS))
    lacking = {
        f"{tag}.{member}"
        for tag, body in re.findall(r"struct (\w+) \{(.*?)\};", HEADER, re.S)
        for member in re.findall(r"(\w+);", body)
        if member not in bound(tag) and (tag, member) not in counts
    }
    assert lacking == {
        "vixc_bytes.data", "vixc_bytes.size",  # a kind of their own
        "vixc_options.report",  # handle, and then wait
        "vixc_status.last_attempt",  # a property
    }, f"compare {lacking} with client/python/native/layouts.c"


def test_every_request_is_bound(client):
    declared = re.findall(r"struct vixc_future \*vixc_(\w+)\(", HEADER)
    requests = (CLIENT / "python/native/requests.c").read_text()
    lacking = set(declared) - set(re.findall(r"REQUEST\((\w+)", requests))
    # These two select by states.
    assert lacking == {"retry_failed", "forget_finished"}, lacking


def test_every_job_option_is_typed(client):
    options = bound("vixc_options") | bound("vixc_job")
    options -= {"handler", "arguments", "payload", "options"}
    differing = options ^ set(vixclient.Options.__annotations__)
    assert not differing, f"mend {differing} in Options, in _records.py"


def test_every_record_has_the_members_that_its_class_declares(client):
    for tag, name in re.findall(r'RECORD\(\w+, (\w+), "(\w+)"', LAYOUTS):
        fields = dataclasses.fields(getattr(vixclient, name))
        differing = {field.name for field in fields} ^ bound(tag)
        assert not differing, f"mend {differing} in layouts.c or _records.py"


def test_a_histogram_has_no_bound_for_its_last_bucket(client):
    client.submit(["true"])
    histogram = client.metrics().run_time
    assert len(histogram.counts) == len(histogram.bounds) + 1


def test_codes_and_states_are_those_of_the_header(client):
    codes, number = {}, 0
    pattern = r"VIXC_ERROR_(\w+)(?: = (\d+))?"
    for name, value in re.findall(pattern, declaration("enum vixc_code")):
        codes[name] = number = int(value or number + 1)
    assert codes == {code.name: code for code in vixclient.Code}
    states = re.findall(r"VIXC_STATE_(\w+)", declaration("enum vixc_state"))
    words = tuple(state.lower() for state in states[1:])
    assert words == typing.get_args(vixclient.State)
