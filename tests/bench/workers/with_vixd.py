"""The application on vixd. As a program, it is the worker."""

import vixclient

client = vixclient.Client()


def prepare():
    client.daemon()


def post(text):
    client.post("work", text)


def finish(jobs):
    client.wait_idle()


if __name__ == "__main__":
    vixclient.serve(lambda payload: payload)
