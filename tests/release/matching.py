"""Compares a result with the released one.

Added fields, added warnings and reworded prose pass. Every released field must be there with its type, every number
must agree to one part in a billion, and every other value must be equal, unless corrections.py declares it.
"""

import csv
import json
import math
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from arenalab.tradingview.export.checks import HEADING
from tests.release.corrections import CORRECTIONS, UNREPEATABLE

PROSE = {
    *("summary", "message", "hint", "reason", "reasons", "meaning", "notice", "readback", "reading", "diagnosis"),
    *("steps", "path", "syntax", "example", "examples", "data_origin"),
}
_MATCHED_BY = {"gates": "name", "datasets": "id", "markets": "id"}
_MAY_GROW = ("warnings", "notes", "next")
_PINE_PROSE = re.compile(r'"(?:[^"\\\n]|\\.)* (?:[^"\\\n]|\\.)*"|("[^" \n]*"|//@.*)|//.*')


def pine_code(text):
    """The lines of a Pine script without its comments, and without the strings that hold several words.

    The checks at its end are an addition that changes no trade, and are left out too.
    """
    text = text.partition(f"// {HEADING}")[0]
    lines = _PINE_PROSE.sub(lambda found: found[1] or "", text).splitlines()
    return [line.rstrip() for line in lines if line.strip()]


def read_trades(path):
    rows = csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines())
    numbers = ("entry_price", "exit_price", "qty", "pnl")
    return [row | {name: float(row[name]) for name in numbers} for row in rows]


class Matcher:
    """`declared` has the patterns of the fields that may differ. `homes` are the released and the present `Player`."""

    def __init__(self, declared=(), homes=None):
        self.declared, self.homes = declared, homes

    @classmethod
    def for_step(cls, step, homes=None, table=(*CORRECTIONS, *UNREPEATABLE)):
        names = (step["tool"], f"{step['tool']}:{step['name']}")
        return cls([field for tool, field, _ in table if any(fnmatchcase(name, tool) for name in names)], homes)

    def _is_declared(self, path):
        return any(fnmatchcase(path, field) or fnmatchcase(path, f"{field}.*") for field in self.declared)

    def differences(self, old, new, path="", prose=False):
        """Yield one line for each difference that is not allowed."""
        name, declared = path.rpartition(".")[2], self._is_declared(path)
        prose = prose or name in PROSE
        if type(old) is not type(new):
            if not (declared and (None in (old, new) or ".params." in path)):
                yield f"{path}: {old!r:.200} became {new!r:.200}, of another type"
        elif isinstance(old, dict):
            for field, value in old.items():
                below = f"{path}.{field}".lstrip(".")
                if field in new:
                    yield from self.differences(value, new[field], below, prose)
                elif not (declared and name == "params"):  # these names are the script's, not the result's
                    yield f"{below}: is missing"
        elif isinstance(old, list):
            yield from self._lists(old, new, path, prose)
        elif declared:
            return
        elif prose and isinstance(old, str):
            if old and not new:
                yield f"{path}: is empty"
        elif name == "pine" and old:
            yield from self._lists(pine_code(old), pine_code(new), f"{path}.code", prose)
        elif name.endswith("file") and old:
            yield from self._files(old, new, path)
        elif not (math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12) if isinstance(old, float) else old == new):
            yield f"{path}: {old!r:.200} became {new!r:.200}"

    def _lists(self, old, new, path, prose):
        name, declared = path.rpartition(".")[2], self._is_declared(path)
        if prose:
            if old and not new:
                yield f"{path}: is empty"
            for each in new if old else []:
                yield from self.differences(old[0], each, f"{path}.0", prose)
        elif name in _MAY_GROW:
            for each in [] if declared else old:
                label = f"{path}.{each.get('code') or each['tool']}"
                if not self._is_declared(label) and all(any(self.differences(each, other, label)) for other in new):
                    yield f"{label}: nothing matches {each!r:.300}"
        elif name in _MATCHED_BY and old and _MATCHED_BY[name] in old[0] and path.startswith("result"):
            olds, news = ({each.get(_MATCHED_BY[name]): each for each in side} for side in (old, new))
            for key in olds | news:
                if key in olds and key in news:
                    yield from self.differences(olds[key], news[key], f"{path}.{key}")
                elif not self._is_declared(f"{path}.{key}"):
                    yield f"{path}.{key}: is {'missing' if key in olds else 'new'}"
        else:
            if len(old) != len(new) and not declared:
                yield f"{path}: {len(old)} items became {len(new)}"
            for at, pair in enumerate(zip(old, new, strict=False)):
                yield from self.differences(*pair, f"{path}.{at}")

    def _files(self, old, new, path):
        """A file is often named by its bytes, so only its folder and kind are pinned, and a trade list's rows."""
        before, after = PurePosixPath(old), PurePosixPath(new)
        if (before.parent, before.suffix) != (after.parent, after.suffix):
            yield f"{path}: {old} became {new}"
        elif self.homes:
            released, written = (Path(home.path(file)) for home, file in zip(self.homes, (old, new), strict=True))
            if not (written.is_file() and written.stat().st_size):
                yield f"{path}: {new} was not written"
            elif path.endswith("trades_file"):
                yield from self._lists(read_trades(released), read_trades(written), f"{path}.rows", False)


def replay(log, released, player):
    """Send every step to the player's home, and return the differences, at most five for each step.

    Where a declared correction changes an id, the later steps use the new id.
    """
    found, renamed = [], {}
    for recorded in log:
        text = json.dumps(recorded)
        for old, new in renamed.items():
            text = text.replace(old, new)
        step = json.loads(text)
        played = player.play(step)
        expected = {part: step[part] for part in played}
        if "error" in played["result"] and "error" not in step["result"]:
            lines = [f"was refused: {played['result']}"]
        else:
            lines = list(Matcher.for_step(step, (released, player)).differences(expected, played))
        found += [f"{step['tool']}:{step['name']}  {line}" for line in lines[:5]]
        for field in ("proof_id", "export_id", "session_id", "script_id"):
            old, new = step["result"].get(field), played["result"].get(field)
            if old and new and old != new:
                renamed[old] = new
    return found
