"""Give jobs to vixd, and be one of its workers. See vixclient(3)."""

from ._client import Client
from ._errors import Code, Error, JobFailed
from ._futures import Futures
from ._records import (
    Attempt, Daemon, Event, Handler, Histogram, Holding, JobId, Metrics,
    Options, Outcome, Output, Policy, Priority, Queue, Resource, State, Status,
    Tally, Worker,
)
from ._worker import Fatal, Job, current_job, progress, serve

__all__ = [
    "Attempt", "Client", "Code", "Daemon", "Error", "Event", "Fatal",
    "Futures", "Handler", "Histogram", "Holding", "Job", "JobFailed", "JobId",
    "Metrics", "Options", "Outcome", "Output", "Policy", "Priority", "Queue",
    "Resource", "State", "Status", "Tally", "Worker", "current_job",
    "progress", "serve",
]
