"""The application on Celery. It keeps no results, as a post does not."""

import os
import time

from celery import Celery, signals

app = Celery(broker="redis+socket://" + os.path.abspath("redis.socket"))
app.conf.task_ignore_result = True

# A byte for each job that has run, and at first for each worker that is ready.
tally = os.open("tally", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


@app.task
def work(text):
    os.write(tally, b".")
    return text


@signals.worker_ready.connect
def count_worker(**_):
    os.write(tally, b".")


def prepare():
    post("")
    finish(3)
    os.ftruncate(tally, 0)


def post(text):
    work.delay(text)


def finish(jobs):
    while os.fstat(tally).st_size < jobs:
        time.sleep(0.001)
