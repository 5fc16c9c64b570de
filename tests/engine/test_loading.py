import subprocess
import sys

# One thread imports the engine while the other is inside numba's own import.
RACE = """
import importlib, sys, threading
from concurrent.futures import ThreadPoolExecutor
import arenalab

inside = threading.Event()

class Watch:
    def find_spec(self, name, *_):
        if name == "numba.core" and not inside.is_set():
            inside.set()

sys.meta_path.insert(0, Watch())
with ThreadPoolExecutor(2) as pool:
    first = pool.submit(importlib.import_module, "numba")
    inside.wait()
    second = pool.submit(importlib.import_module, "arenalab.engine.fast.simulate")
    assert first.result().core and second.result().trailing_zeros
"""


def test_two_threads_may_load_the_engine_at_once():
    """A server warms the engine in the background while its first call may need it too."""
    assert subprocess.run([sys.executable, "-c", RACE], check=False).returncode == 0
