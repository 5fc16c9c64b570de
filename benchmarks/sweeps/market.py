"""The bars that a benchmark runs on, and one timed sweep of them."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv

from arenalab import Lab
from arenalab.api.admin import Admin

RULES = {path.stem.upper(): path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("rules/*.arena"))}
COLUMNS = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True)
class Timed:
    result: dict
    cpu: float
    wall: float


@dataclass(frozen=True)
class Market:
    """A home that holds the bars, unsealed, and has counted no attempt."""

    home: Path
    dataset: str
    count: int
    name: str

    @classmethod
    def of(cls, folder, path=None, count=53_929):
        """The bars of a CSV file, or else `count` made-up ones."""
        home = Path(tempfile.mkdtemp(dir=folder), "home")
        file = path or write_made_up(home.with_name("bars.csv"), count)
        dataset = Admin(home).import_data(path=str(file), symbol="BENCH", holdout=0.0, qty_step=0.0001).dataset
        count = dataset.training_bars
        return cls(home, dataset.id, count, f"{count:,} from {path.name}" if path else f"{count:,} made up")

    def columns(self):
        """The bars as the Lab reads them."""
        path = self.home.with_name("training.csv")
        Admin(self.home).export_data(dataset=self.dataset, path=str(path))
        stored = pyarrow.csv.read_csv(path)
        return {name: np.array(stored[name].to_numpy(), np.float64) for name in COLUMNS}

    def times(self):
        """When each bar opens, in seconds since 1970. Call `columns` first."""
        stored = pyarrow.csv.read_csv(self.home.with_name("training.csv"))
        return stored.column(0).to_numpy().astype("datetime64[s]").astype(np.int64)

    def sweep(self, script, threads=None, **arguments):
        """The whole tool call, in a copy of the home, so that every variant is counted as new."""
        os.environ["ARENALAB_THREADS"] = str(threads or "")
        with tempfile.TemporaryDirectory(dir=self.home.parent) as home:
            lab = Lab(shutil.copytree(self.home, home, dirs_exist_ok=True))
            arguments = {"script": script, "dataset": self.dataset, "device": "cpu", **arguments}
            cpu, wall = time.process_time(), time.perf_counter()
            result = lab.call("run_sandbox_sweep", arguments)
            return Timed(result, time.process_time() - cpu, time.perf_counter() - wall)


def write_made_up(path, count):
    """A seeded walk with fat tails. A slow pull keeps it near 3,000, however long it is."""
    random = np.random.default_rng(0)
    walk = np.cumsum(0.0028 * random.standard_t(4, count))
    knots = np.arange(0, count + 50_000, 50_000)
    close = np.round(3000 * np.exp(walk - np.interp(np.arange(count), knots, walk[np.minimum(knots, count - 1)])), 2)
    opens = np.append(close[0], close[:-1])
    up, down = np.abs(random.normal(0, 0.002, (2, count)))
    columns = {
        "timestamp": 1_700_000_100_000 + (np.arange(count) - count) * 60_000 * (15 if count < 1e6 else 1),
        "open": opens,
        "high": np.round(np.maximum(opens, close) * (1 + up), 2),
        "low": np.round(np.minimum(opens, close) * (1 - down), 2),
        "close": close,
        "volume": random.integers(1, 10_000, count),
    }
    pyarrow.csv.write_csv(pyarrow.table(columns), path)
    return path
