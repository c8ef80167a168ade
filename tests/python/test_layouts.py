"""The module against <vix/client.h>, where the compiler cannot compare."""

import dataclasses
import re
import typing

import vixclient
from support import HERE

CLIENT = HERE.parent.parent / "client"


def declaration(opening):
    header = (CLIENT / "include/vix/client.h").read_text()
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    return re.search(opening + r" \{(.*?)\};", header, re.S)[1]


def table(kind):
    layouts = (CLIENT / "python/native/layouts.c").read_text()
    return re.search(rf" {kind}_fields\[\] = \{{(.*?)\}};", layouts, re.S)[1]


def test_every_job_option_is_bound_and_typed(client):
    members = set(re.findall(r"(\w+);", declaration("struct vixc_options")))
    members |= set(re.findall(r"(\w+);", declaration("struct vixc_job")))
    tables = table("options") + table("job")
    lacking = members - set(re.findall(r"\w+", tables)) - {"report"}
    assert not lacking, f"add {lacking} to client/python/native/layouts.c"
    bound = set(re.findall(r"\(vixc_\w+, (\w+)", tables))
    bound -= {"handler", "arguments", "payload", "options"}
    differing = bound ^ set(vixclient.Options.__annotations__)
    assert not differing, f"mend {differing} in Options, in _records.py"


def test_every_record_has_the_members_that_its_class_declares(client):
    status = client.submit(["true"]).status
    metrics = client.metrics()
    for record in [
        status, status.attempts[0], metrics, metrics.run_time,
        client.queues()[0], client.handlers()[0], client.daemon(),
    ]:
        declared = {field.name for field in dataclasses.fields(record)}
        differing = declared ^ set(vars(record))
        assert not differing, f"mend {differing} in layouts.c or _records.py"
    assert len(metrics.run_time.counts) == len(metrics.run_time.bounds) + 1


def test_codes_and_states_are_those_of_the_header(client):
    codes, number = {}, 0
    pattern = r"VIXC_ERROR_(\w+)(?: = (\d+))?"
    for name, value in re.findall(pattern, declaration("enum vixc_code")):
        codes[name] = number = int(value or number + 1)
    assert codes == {code.name: code for code in vixclient.Code}
    states = re.findall(r"VIXC_STATE_(\w+)", declaration("enum vixc_state"))
    words = tuple(state.lower() for state in states[1:])
    assert words == typing.get_args(vixclient.State)
