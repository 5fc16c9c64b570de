"""Made-up markets as users bring them: in files, through the Lab's own doors."""

import csv
import itertools
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from arenalab import Lab, LabError
from arenalab.api.admin import Admin
from arenalab.api.csv_files import write_bars
from arenalab.calibration.markets import EDGES, NULLS
from arenalab.calibration.rules import sides
from arenalab.core.bars import Bars
from arenalab.core.times import Timeframe
from arenalab.judge.training_window import TrainingWindow
from arenalab.stats.metrics import Metrics

PRICES = ("open", "high", "low", "close")
_files = itertools.count()


def script(long, short=None, *exits, params=""):
    return f'strategy "Test"\nparams:\n    {params}\n' + sides(long, short, *exits)


FOLLOW = script("close > EMA(n)", "close < EMA(n)", params="n: min=10 max=25 step=5")


def follow(n):
    return script(f"close > EMA({n})", f"close < EMA({n})")


def market(family="trend", bars=4000, seed=0):
    return (EDGES | NULLS)[family].draw(np.random.default_rng(seed), bars)


def part(bars, start=None, stop=None):
    return bars.take(slice(start, stop))


def scaled(bars, factor):
    return replace(bars, **{name: getattr(bars, name) * factor for name in PRICES})


def every(bars, timeframe, start=None):
    """The same prices, as bars of another length with no gaps."""
    length = Timeframe.parse(timeframe)
    return replace(bars, time=(start or bars.time[0]) + length.seconds * np.arange(len(bars)), timeframe=length)


def merged(bars, count):
    """Each `count` bars as one."""
    grouped = {name: getattr(bars, name)[: len(bars) // count * count].reshape(-1, count) for name in ("time", *PRICES)}
    columns = [grouped[name][:, 0] for name in ("time", "open")]
    columns += [grouped["high"].max(1), grouped["low"].min(1), grouped["close"][:, -1], np.ones(len(columns[0]))]
    return Bars(*map(np.ascontiguousarray, columns), Timeframe(bars.timeframe.seconds * count))


def as_file(lab, bars):
    return str(write_bars(lab.home.root.parent / "files" / str(next(_files)) / "bars.csv", bars))


def bring(lab, bars, symbol="X", **options):
    """Import as an AI does."""
    return lab.call("import_sandbox_dataset", {"path": as_file(lab, bars), "symbol": symbol, **options})


def call_in(home, tool, arguments):
    """A call that another process can be asked to make."""
    return Lab(home).call(tool, arguments)


def owner(lab):
    return Admin(lab.home.root)


def prove(lab, text, dataset="X", **more):
    return lab.call("prove_sandbox_script", {"script": text, "dataset": dataset, **more})


def backtest(lab, text, dataset="X", **more):
    return lab.call("run_sandbox_backtest", {"script": text, "dataset": dataset, **more})


def in_brief(result):
    """A backtest with only the figures that a sweep's leaders and a list's markets have too."""
    return result | {"metrics": {each.name: result["metrics"][each.name] for each in fields(Metrics)}}


def window_on(bars, first, costs):
    """A training window on bars that are in no home."""
    return TrainingWindow(SimpleNamespace(id="X", refusal_to_trade=None), bars, first, costs)


def listed(lab, dataset="X:1d"):
    return next(each for each in lab.call("list_sandbox_datasets")["datasets"] if each["id"] == dataset)


def gates(proof):
    return {gate["name"]: gate for gate in proof["gates"]}


def failed(proof):
    return {gate["name"] for gate in proof["gates"] if gate["passed"] is False}


def codes(notes):
    return {note["code"] for note in notes}


def trades(result):
    return list(csv.DictReader(Path(result["trades_file"]).read_text(encoding="utf-8").splitlines()))


@contextmanager
def refused(code):
    with pytest.raises(LabError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert caught.value.hint
