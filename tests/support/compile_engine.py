"""Fills the tests' cache of machine code, so that no test process has to wait for another to compile it."""

import tests.conftest  # noqa: F401 (it names the cache)
from arenalab.core.progress import Progress
from arenalab.engine.general.kernel import kernel
from arenalab.judge.startup import load_whole_engine

if __name__ == "__main__":
    load_whole_engine(Progress())
    kernel(Progress())
