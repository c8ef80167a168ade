"""Each request, as an application makes it."""

import os
import pickle
import subprocess
from datetime import timedelta, timezone

from support import configured, gate, raises, states, until
from vixclient import Client, Code, Error, JobFailed


def test_a_call_is_posted_handled_and_submitted(client):
    assert client.post("echo", b"a") == 1
    assert client.result(client.handle("echo", b"\0\xff")) == b"\0\xff"
    outcome = client.submit("echo", "é")
    assert outcome.result == "é".encode()
    assert (outcome.id, outcome.state) == (3, "completed")


def test_a_submitted_command_gets_input_and_gives_both_streams(client):
    output = client.submit(["sh", "-c", "cat; echo no >&2"], b"yes").output
    assert (output.stdout, output.stderr) == (b"yes", b"no\n")


def test_a_submitted_command_can_be_given_files(client):
    with open("out", "wb") as out, open("other", "wb") as other:
        client.submit(
            ["bash", "-c", f"cat; echo 1; echo 2 >&{other.fileno()}"],
            descriptors=(None, out, 2), other_descriptors=[other])
    assert subprocess.check_output(["cat", "out", "other"]) == b"1\n2\n"


def test_a_command_has_the_callers_surroundings_or_those_named(client):
    def show(**options):
        command = ["/bin/sh", "-c", 'echo "$A $B ${PWD##*/}"']
        return client.submit(command, **options).output.stdout

    os.environ["A"] = "a"
    os.makedirs("one/two")
    os.chdir("one")
    assert show() == b"a  one\n"
    assert show(variables={"B": "b"}, directory="two") == b"a b two\n"
    assert show(environment={"B": b"c"}) == b" c one\n"


def test_a_job_that_fails_raises_unless_that_is_declined(client):
    command = ["sh", "-c", "echo why >&2; exit 3"]
    with raises(JobFailed, "job 1 ended as failed: exit code 3"):
        client.submit(command)
    outcome = client.submit(command, check=False)
    assert (outcome.state, outcome.exit_code) == ("failed", 3)
    assert outcome.output.stderr == b"why\n"
    assert client.wait(client.handle(command)).exit_code == 3
    with raises(JobFailed, "ended as timed_out: it ran past its timeout"):
        client.result(client.handle("sleep", "1h", timeout=0))


def test_errors_have_their_codes(client):
    with raises(Error, "99", Code.NEVER_ISSUED):
        client.show(99)
    with raises(Error, "nonesuch", Code.INVALID_ARGUMENT):
        client.post("nonesuch")
    with raises(Error, "the limit is 16777216", Code.LIMIT):
        client.post("echo", bytes(17 << 20))
    with raises(Error, "no vixd is listening on absent", Code.NO_DAEMON):
        Client("absent").metrics()


def test_exceptions_can_be_pickled(client):
    error = pickle.loads(pickle.dumps(Error(Code.LIMIT, "much", 7)))
    assert (error.code, str(error), error.id) == (Code.LIMIT, "much", 7)
    failure = JobFailed(client.submit(["false"], check=False))
    assert pickle.loads(pickle.dumps(failure)).outcome == failure.outcome


def test_a_wait_times_out_and_the_job_goes_on(client):
    id = client.handle("sleep", "1h")
    for timeout in 0, timedelta(milliseconds=1):
        with raises(Error, "the wait", Code.TIMED_OUT):
            client.wait(id, timeout=timeout)
        with raises(Error, "the wait", Code.TIMED_OUT):
            client.result(id, timeout=timeout)
    other = client.handle("echo")
    assert client.wait([id, other]).id == other
    assert client.cancel(id).count == 1
    assert client.wait(id).state == "cancelled"


def test_a_key_joins_the_job_that_has_it(client):
    first = client.post("echo", key="k", delay=3600)
    second = client.post("echo", key="k", delay=3600)
    assert first == second and second.existing and not first.existing
    assert not second.differs and client.post("echo", "a", key="k").differs
    assert client.post("echo", key="k", replace=True) != first


def test_one_refused_id_raises_and_several_are_tallied(client):
    id = client.handle(["false"])
    client.wait(id)
    with raises(Error, "99", Code.NEVER_ISSUED):
        client.retry(99)
    tally = client.retry([id, 99])
    assert (tally.count, [error.id for error in tally.refusals]) == (1, [99])
    assert client.wait(id).status.attempt_count == 2
    assert client.forget([]).count == 0
    assert client.forget(id).count == 1
    assert states(client) == []


def test_list_selects_and_goes_past_a_page(client):
    for _ in range(1001):
        client.futures.post("echo", delay=3600, label="late")
    client.wait(client.handle("echo"))
    until(lambda: client.metrics().waiting_tasks == 1001)
    waiting = [job.id for job in client.list(states=iter(["waiting"]))]
    assert len(set(waiting)) == 1001 and waiting == sorted(waiting)
    assert not list(client.list(label="other"))
    assert client.clear(waiting=True).count == 1001


def test_logs_are_read_and_followed(client):
    with gate() as hold:
        id = client.handle(["sh", "-c", 'seq 2; "$@"; echo 3', "-", *hold])
        pieces = client.follow(id)
        first = next(pieces)
        assert first.stdout == b"1\n2\n"
        assert first.time.tzinfo is timezone.utc
        assert client.logs(id, tail=1).stdout == b"2\n"
    assert b"".join(piece.stdout for piece in pieces) == b"3\n"
    with raises(Error, "99", Code.NEVER_ISSUED):
        next(client.follow(99))


def test_queues_and_the_daemon_are_steered(client):
    client.set_slots("narrow", 1)
    client.pause("narrow")
    client.handle(["true"], queue="narrow")
    [queue] = [queue for queue in client.queues() if queue.name == "narrow"]
    assert (queue.slots, queue.paused, queue.queued) == (1, True, 1)
    client.resume()
    client.wait_idle()
    assert states(client) == ["completed"]
    client.stop("finish", timeout=60)
    assert client.metrics().phase == "stopped"
    with raises(Error, "has been stopped", Code.REJECTED):
        client.post("echo")
    client.start()
    client.post("echo")


def test_a_client_goes_on_after_a_restart(client):
    start = "vixd --background --socket ./s --state-dir d".split()
    other = Client("s", wait_for_daemon=True)
    subprocess.run(start, check=True, capture_output=True)
    other.pause()
    id = other.handle("echo", "kept")
    future = other.futures.result(id)
    other.futures.post("echo").result()
    other.shutdown("detach")
    held = other.futures.submit("echo", "held")
    subprocess.run(start, check=True, capture_output=True)
    other.resume()
    assert future.result() == other.result(id) == b"kept"
    assert held.result().result == b"held"
    other.shutdown()


def test_a_closed_client_refuses_and_holds_no_descriptor(client):
    before = os.listdir("/proc/self/fd")
    client.submit("echo")
    client.futures.submit("echo").result()
    client.close()
    assert os.listdir("/proc/self/fd") == before
    for post in client.post, client.futures.post:
        with raises(ValueError, "the client is closed"):
            post("echo")


def test_jobs_are_selected_held_edited_and_released(client):
    first = client.handle("echo", b"old", label="a-1", hold=True, timeout=9)
    second = client.handle(["false"], label="a-2", hold=True)
    client.set_slots("side", 1)
    client.edit(first, payload=b"new", timeout=None, first=True)
    client.edit(second, ["true"], variables={"A": "b"}, queue="side")
    assert not client.show(first).options.get("timeout")
    assert client.show(second).variables == ["A"]
    assert client.hold(label="a-*").unchanged == 2
    assert client.cancel(label="a-*", states=[]).count == 0
    with raises(Error, "empty"):
        client.cancel()
    assert client.release(label="a-*").count == 2
    assert client.result(first) == b"new"
    assert client.wait(second).state == "completed"
    assert client.forget(queue="side").count == 1
    client.remove_queue("side")


def test_jobs_are_listed_by_id_briefly_and_latest_first(client):
    ids = [client.submit(["true"]).id for _ in range(3)]
    assert [job.id for job in client.list(ids[1:])] == ids[1:]
    assert not list(client.list([])) and not client.latest(0)
    [job] = client.list(ids[0], brief=True)
    assert (job.state, job.last_attempt) == ("completed", None)
    assert [job.id for job in client.latest(2)] == [ids[2], ids[1]]


def test_an_edit_selects_by_keywords(client):
    ids = [client.handle("echo", label=label, hold=True) for label in "ab"]
    assert client.edit(where={"label": "a"}, label="c").count == 1
    assert [job.options["label"] for job in client.list(ids)] == ["c", "b"]
    with raises(Error, "empty"):
        client.edit(label="all")


def test_a_calendar_is_read_in_its_zone(client):
    for zone, hour in ("UTC", 9), ("Asia/Tokyo", 0):
        job = client.show(client.post("echo", cron="30 9 1 1 *", zone=zone))
        assert job.options == {"cron": "30 9 1 1 *", "zone": zone}
        assert job.due_at.timetuple()[1:5] == (1, 1, hour, 30)
    with raises(Error, "Nowhere", Code.INVALID_ARGUMENT):
        client.post("echo", cron="0 0 * * *", zone="Nowhere")


def test_after_any_runs_where_after_is_skipped(client):
    first = client.handle(["false"], hold=True)
    skipped = client.handle("echo", after=[first])
    tidy = client.handle("echo", after_any=[first])
    assert client.show(tidy).state == "waiting"
    client.release(first)
    assert client.wait(skipped).state == "skipped"
    assert client.wait(tidy).state == "completed"


def test_an_exit_code_can_rule_out_retries(client):
    for codes, attempts in ([2, 3], 1), ([2], 3):
        job = client.wait(client.handle(
            ["sh", "-c", "exit 3"], retries=2, backoff=0, no_retry_on=codes))
        assert job.status.attempt_count == attempts


def test_the_payload_of_a_failed_job_can_be_read(client):
    id = client.post(["false"], b"\0input")
    client.wait(id)
    assert client.payload(id) == b"\0input"
    assert client.payload(client.post("echo", hold=True)) == b""


def test_a_job_holds_the_resources_that_it_needs(client):
    with configured("[resource gpu]\nitems = a b c\n") as other:
        with gate() as hold:
            id = other.handle(hold, needs={"gpu": 2, "unwanted": 0})
            until(lambda: other.show(id).state == "running")
            held = other.show(id).last_attempt.holdings
            assert [holding.item for holding in held] == ["a", "b"]
            assert other.resources()[1].free_items == ["c"]
        assert other.wait(id).status.options["needs"] == [
            {"resource": "gpu", "count": 2}]


def test_a_rate_holds_back_the_second_job_until_it_is_lifted(client):
    client.set_rate("slow", timedelta(hours=1))
    [queue] = [queue for queue in client.queues() if queue.name == "slow"]
    assert queue.start_interval == timedelta(hours=1)
    first, second = (client.handle("echo", queue="slow") for _ in range(2))
    client.wait(first)
    assert client.show(second).state == "queued"
    client.set_rate("slow", None)
    assert client.wait(second).state == "completed"
