"""How many threads the Lab may use."""

import os


def thread_count() -> int:
    """`ARENALAB_THREADS`, or else the number of cores that this process may use."""
    wanted = os.environ.get("ARENALAB_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
