"""Events, as an application reads them."""

import dataclasses
import itertools

from support import raises
from vixclient import Error


def test_events_begin_with_the_call_and_not_with_the_first_next(client):
    events = client.events(label="mine")
    client.post(["true"], label="other")
    id = client.post(["sh", "-c", "exit 3"], label="mine")
    told = list(itertools.islice(events, 3))
    assert [(event.id, event.kind, event.state) for event in told] == [
        (id, "state", state) for state in ("queued", "running", "failed")]
    assert (told[0].ended, told[2].ended.exit_code) == (None, 3)
    assert {*vars(told[0])} == {f.name for f in dataclasses.fields(told[0])}


def test_events_are_selected_by_id(client):
    other, id = (client.handle("echo", hold=True) for _ in range(2))
    events = client.events(id)
    client.cancel([other, id])
    assert next(events).id == id
    with raises(ValueError, "one or more"):
        client.events([])


def test_events_of_an_unknown_queue_are_refused_at_once(client):
    with raises(Error, "nowhere"):
        client.events(queue="nowhere")
