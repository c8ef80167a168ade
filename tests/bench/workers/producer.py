"""producer.py MODULE: posts $JOBS jobs through MODULE, one at a time.

It is timed between the two FIFOs, so starting and importing are left out.
"""

import importlib
import os
import sys

application = importlib.import_module(sys.argv[1])
jobs = int(os.environ["JOBS"])
application.prepare()
open("ready", "w").close()
open("go").close()
for number in range(jobs):
    application.post(f"{number:064}")
application.finish(jobs)
open("done", "w").close()
