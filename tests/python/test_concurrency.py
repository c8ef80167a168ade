"""Futures, threads, signals and forks."""

import asyncio
import contextlib
import gc
import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor, as_completed

from support import fork, gate, python, raises, states, until
from vixclient import Client, Code, Error, JobFailed

warnings.filterwarnings("ignore", ".*multi-threaded.*fork")


def test_many_requests_are_in_flight_at_once(client):
    slow = client.futures.submit("sleep", "1h")
    futures = {client.futures.submit("echo", str(n)): n for n in range(10000)}
    for future in as_completed(futures):
        assert int(future.result().result) == futures[future]
    assert not slow.done() and not slow.cancel()
    client.cancel(1)
    with raises(JobFailed, "cancelled"):
        slow.result()
    with raises(Error, "99999", Code.NEVER_ISSUED):
        client.futures.wait(99999).result()


def test_futures_can_be_awaited_and_chained(client):
    async def both():
        id = await asyncio.wrap_future(client.futures.handle("echo", "a"))
        return await asyncio.wrap_future(client.futures.result(id))

    assert asyncio.run(both()) == b"a"
    with gate() as hold:
        client.futures.submit(hold).add_done_callback(
            lambda _: client.futures.handle("echo", label="chained"))
    until(lambda: list(client.list(label="chained")))


def test_a_callback_that_waits_or_exits_holds_up_no_future(client):
    def wait_and_exit(_):
        with raises(RuntimeError, "cannot wait for another future"):
            client.futures.submit("echo").result()
        sys.exit("for good")

    with contextlib.redirect_stderr(io.StringIO()) as printed:
        with gate() as hold:
            first = client.futures.submit(hold)
            first.add_done_callback(wait_and_exit)
        first.result()
        client.futures.submit("echo").result()
    assert printed.getvalue().endswith("SystemExit: for good\n")


def test_a_dropped_future_is_sent_in_full_before_the_program_exits(client):
    client.pause()
    assert python("""if True:
        import vixclient
        for _ in range(8):
            vixclient.Client().futures.post("echo", bytes(4 << 20))
    """).wait() == 0
    assert states(client) == ["queued"] * 8


def test_a_settled_future_and_an_idle_client_are_freed(client):
    before = os.listdir("/proc/self/fd")
    other = Client()
    other.submit("echo")
    future = other.futures.submit("echo")
    future.result()
    until(lambda: threading.active_count() == 1)
    gc.disable()
    future = weakref.ref(future)
    del other
    assert future() is None and os.listdir("/proc/self/fd") == before


def test_closing_without_waiting_ends_futures_and_submitted_jobs(client):
    other = Client()
    future = other.futures.submit("sleep", "1h")
    until(lambda: client.metrics().active_tasks == 1)
    other.close(wait=False)
    with raises(Error, "the client was closed", Code.OUTCOME_UNKNOWN):
        future.result(0)
    until(lambda: client.metrics().cancelled_tasks == 1)


def test_a_daemon_that_takes_nothing_bounds_the_futures(client):
    daemon = client.daemon().process_id
    other = Client(patience=0.2)
    # That patience also bounds the greeting, which a busy machine may miss.
    until(lambda: not other.futures.submit("echo").exception())
    os.kill(daemon, signal.SIGSTOP)
    try:
        with raises(Error, "was not sent", Code.QUEUE_FULL):
            for _ in range(8):
                other.futures.submit("echo", bytes(1 << 20))
    finally:
        os.kill(daemon, signal.SIGCONT)


def test_threads_share_a_client_and_a_wait_holds_none_up(client):
    def echo(number):
        submit = client.futures.submit if number % 2 else client.submit
        answer = submit("echo", str(number))
        return int((answer.result() if number % 2 else answer).result)

    with ThreadPoolExecutor(8) as threads, gate() as hold:
        waiter = threads.submit(client.submit, hold)
        assert list(threads.map(echo, range(2000))) == list(range(2000))
        assert not waiter.done()
    assert waiter.result().state == "completed"


def test_ctrl_c_cancels_a_submit_and_leaves_the_client_usable(client):
    program = python("""if True:
        import signal, vixclient
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = vixclient.Client()
        try:
            client.submit("sleep", "1h")
        except KeyboardInterrupt:
            print(client.submit("echo", "again").result.decode(), flush=True)
            input()
    """, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    until(lambda: client.metrics().active_tasks == 1)
    program.send_signal(signal.SIGINT)
    assert program.stdout.readline() == b"again\n"
    until(lambda: client.metrics().cancelled_tasks == 1)
    program.communicate(b"\n")
    assert program.returncode == 0


def test_a_signal_handler_may_use_the_client_that_is_waiting(client):
    id = client.handle("sleep", "1h")
    signal.signal(signal.SIGALRM, lambda *_: client.cancel(id))
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    assert client.wait(id).state == "cancelled"


def test_a_child_uses_the_client_and_the_parents_requests_go_on(client):
    def child():
        with raises(Error, "before a fork", Code.FORKED):
            future.result()
        assert client.submit("echo", "child").result == b"child"
        client.close()
        gc.collect()

    with ThreadPoolExecutor(1) as threads, gate() as hold:
        future = client.futures.submit(hold)
        waiter = threads.submit(client.submit, hold)
        until(lambda: states(client) == ["running"] * 2)
        assert fork(child) == 0
    assert future.result().state == waiter.result().state == "completed"


shared = Client()


def echo_twice(number):
    first = shared.submit("echo", str(number)).result
    return int(shared.futures.submit("echo", first).result().result)


def test_a_process_pool_shares_a_client_that_was_in_use(client):
    assert echo_twice(1) == 1
    until(lambda: threading.active_count() == 1)
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.map(echo_twice, range(300)) == list(range(300))
        with raises(Error, "999", Code.NEVER_ISSUED):
            pool.apply(show, [999])
    assert echo_twice(2) == 2


def show(id):
    return shared.show(id)
