"""peer.py PEER fill|work: a peer's side of worker-python; see ../drain.c.

It speaks the wire protocols, so that no client library slows the peer. A
worker ends one job and asks for the next in a single write.
"""
import os
import socket
import sys

PAYLOAD = b"x" * int(os.environ["PAYLOAD"])
JOBS = int(os.environ["JOBS"])

server = socket.socket(socket.AF_UNIX)
server.connect("peer.socket")
replies = server.makefile("rb")


def repeat(request, lines):
    for first in range(0, JOBS, 100):
        count = min(100, JOBS - first)
        server.sendall(request * count)
        for _ in range(count * lines):
            replies.readline()


def fill_beanstalkd():
    repeat(b"put 0 0 600 %d\r\n%s\r\n" % (len(PAYLOAD), PAYLOAD), 1)


def fill_redis():
    server.sendall(b"XGROUP CREATE jobs workers 0 MKSTREAM\r\n")
    replies.readline()
    repeat(b"XADD jobs * p %s\r\n" % PAYLOAD, 2)


def work_beanstalkd():
    reserve = b"reserve-with-timeout 0\r\n"
    count = 0
    server.sendall(reserve)
    while (words := replies.readline().split())[0] == b"RESERVED":
        assert replies.read(int(words[2]) + 2)[:-2] == PAYLOAD
        server.sendall(b"delete %s\r\n%s" % (words[1], reserve))
        assert replies.readline() == b"DELETED\r\n"
        count += 1
    return count


def work_redis(batch):
    read = b"XREADGROUP GROUP workers %d COUNT %d STREAMS jobs >\r\n" % (
        os.getpid(), batch)
    count = 0
    server.sendall(read)
    while replies.readline() == b"*1\r\n":
        heading = [replies.readline() for _ in range(4)]
        entries = [[replies.readline() for _ in range(8)]
                   for _ in range(int(heading[3][1:]))]
        assert all(entry[7][:-2] == PAYLOAD for entry in entries)
        ids = b" ".join(entry[2][:-2] for entry in entries)
        server.sendall(b"XACK jobs workers %s\r\n%s" % (ids, read))
        count += int(replies.readline()[1:])
    return count


fill, work = {
    "beanstalkd": (fill_beanstalkd, work_beanstalkd),
    "redis": (fill_redis, lambda: work_redis(1)),
    "redis-batches": (fill_redis, lambda: work_redis(256)),
}[sys.argv[1]]

if sys.argv[2] == "fill":
    fill()
else:
    print(flush=True)
    sys.stdin.read()
    print(work(), flush=True)
