"""Sends recorded calls to a home through names that never move: `Lab.call`, the command line and SQL.

A step of a log has a `name`, a `tool` with `arguments` (or the `words` of a command), the `result`, and the `keys`
that the call added to the ledger. In a log, `<home>` and `<files>` stand for the home and the folder of input files.
"""

import hashlib
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path

from arenalab import Lab, LabError

DATA = Path(__file__).parent / "data"
KEY_COLUMNS = {
    "datasets": "symbol, timeframe, change, fingerprint",
    "twins": "symbol, twin",
    "seals": "symbol, cause, sealed_from",
    "attempts": "symbol, context, shape, count, hashes",
    "openings": "symbol, choice, number",
    "looks": "symbol, until",
    "documents": "kind, key",
    "proofs": "key",
    "sessions": "key, state",
    "nodes": "session, number, grid",
}


def read_log(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def unpack(folder):
    """Unpack the released `home` and the input `files` into a folder, and return the folder."""
    with tarfile.open(DATA / "release.tar.xz") as archive:
        for member in archive:
            path = folder / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder


def each_text(value, change):
    """A JSON value with `change` applied to every string in it."""
    if isinstance(value, dict):
        return {name: each_text(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _readable(cell):
    """A blob of variant hashes as hex: a single hash as it is stored, and several as their SHA-256."""
    if not isinstance(cell, bytes):
        return cell
    return cell.hex() if len(cell) <= 8 else hashlib.sha256(cell).hexdigest()


class Player:
    """One home, and the folder of files that its calls may name."""

    def __init__(self, home, files):
        self.home, self.places = home, {"<home>": str(home), "<files>": str(files)}

    def path(self, text):
        """The text with real folders in place of the placeholders."""
        for placeholder, folder in self.places.items():
            text = text.replace(placeholder, folder)
        return text

    def _portable(self, text):
        for placeholder, folder in self.places.items():
            if folder in text:
                text = text.replace(folder, placeholder).replace(os.sep, "/")
        return text

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.home / "ledger.sqlite")) as ledger:
            ledger.row_factory = sqlite3.Row
            return [{name: _readable(row[name]) for name in dict(row)} for row in ledger.execute(query, values)]

    def keys(self, after=None):
        """The key columns of each table's rows, leaving out the rows that an earlier answer, `after`, had."""
        if not (self.home / "ledger.sqlite").exists():
            return {table: [] for table in KEY_COLUMNS}
        found = {}
        with closing(sqlite3.connect(self.home / "ledger.sqlite")) as ledger:
            ledger.row_factory = sqlite3.Row
            for table, columns in KEY_COLUMNS.items():
                query = f"SELECT {columns} FROM {table} ORDER BY id LIMIT -1 OFFSET ?"
                rows = ledger.execute(query, [len(after[table]) if after else 0])
                found[table] = [{name: _readable(cell) for name, cell in dict(row).items()} for row in rows]
        return found

    def call(self, tool, arguments=None):
        """A tool's result, or its error as MCP sends it."""
        try:
            return self._whole(Lab(self.home).call(tool, each_text(arguments, self.path)))
        except LabError as error:
            return self._whole(error.to_json())

    def command(self, words):
        """What a command prints with `--json`, with its `exit_status`."""
        done = subprocess.run(
            [sys.executable, "-m", "arenalab", *map(self.path, words), "--json"],
            env=os.environ | {"ARENALAB_HOME": str(self.home)},
            capture_output=True,
            timeout=300,
        )
        assert done.stdout, done.stderr
        return self._whole(json.loads(done.stdout)) | {"exit_status": done.returncode}

    def _whole(self, result):
        """Where a long result is cut depends on its wording and on the home's path, so read all of it."""
        if file := result.get("full_result_file"):
            result = json.loads(Path(file).read_text(encoding="utf-8"))
        return each_text(result, self._portable)

    def play(self, step):
        """Send a step's call, and return the `result` and the `keys` that it gives here."""
        before = self.keys()
        result = self.command(step["words"]) if "words" in step else self.call(step["tool"], step["arguments"])
        if step["tool"] == "run_autoresearch" and "error" not in result:
            self._wait_for_search(result["session_id"])
        return {"result": result, "keys": self.keys(after=before)}

    def play_form(self, form):
        """What is pinned of one script: its ids, the attempts that its run adds, and two figures of a backtest."""
        valid = self.call("validate_sandbox_strategy", {"script": form["script"]})
        assert "error" not in valid, (form["name"], valid)
        (last,) = self.rows("SELECT coalesce(max(id), 0) AS id FROM attempts")
        run = self.call(form["tool"], {"script": form["script"], "dataset": form["dataset"]})
        assert "error" not in run, (form["name"], run)
        result = {field: valid[field] for field in ("script_id", "fingerprint", "variants")}
        if "metrics" in run:
            result["metrics"] = {field: run["metrics"][field] for field in ("trades", "net_return")}
        attempts = self.rows(f"SELECT {KEY_COLUMNS['attempts']} FROM attempts WHERE id > ? ORDER BY id", last["id"])
        return {"result": result, "keys": {"attempts": attempts}}

    def import_form_markets(self):
        for symbol, timezone in (("HALF", "America/New_York"), ("TREND", None)):
            arguments = {"path": f"<files>/{symbol}.csv", "symbol": symbol, "timezone": timezone}
            assert "error" not in self.call("import_sandbox_dataset", arguments)

    def _wait_for_search(self, session_id):
        deadline = time.monotonic() + 300
        while self.rows("SELECT state FROM sessions WHERE key = ? ORDER BY id", session_id)[-1]["state"] == "running":
            if time.monotonic() > deadline:
                self.call("abandon_autoresearch", {"session_id": session_id})
                raise TimeoutError("The background search did not end.")
            time.sleep(0.05)
