"""The source of the first release, from this checkout's history, for benchmarks whose target is a ratio to it."""

import io
import subprocess
import zipfile
from pathlib import Path

COMMIT = "451b649"
CHECKOUT = Path(__file__).parents[1]


def source(folder):
    """Unpack it into `folder`, and return the path to put first on `PYTHONPATH`."""
    packed = subprocess.check_output(["git", "-C", CHECKOUT, "archive", "--format=zip", COMMIT, "src"])
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
    return str(Path(folder, "src"))
