"""vixd's worker: returns each payload."""
import os

jobs = open(3, "rb")
os.write(3, b"ready\n")
for line in jobs:
    payload = jobs.read(int(line.split()[1]))
    os.write(3, b"ok %d\n%s" % (len(payload), payload))
