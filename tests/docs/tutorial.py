"""Follows docs/tutorial.md as a reader would, and returns the page with the output that its commands really print.

An `arena` block is saved as rule.arena. An `sh` block is run, and the `text` block right after it is its output.
PROOF_ID and EXPORT_ID stand for the id that was printed last.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

from arenalab.cli.main import main
from tests.support.pine_lists import downloaded, trades_in

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
_STEP = re.compile(r"(?ms)^```(?P<kind>arena|sh)\n(?P<body>.*?)^```\n(?:\n```text\n.*?^```\n)?")


class Reader:
    """Works in the current folder. `home` is the folder that ARENALAB_HOME names."""

    def __init__(self, home):
        self.home, self.printed = home, ""

    def follow(self, page):
        return _STEP.sub(self._step, page)

    def file(self, label, index=-1):
        """A path that a command printed after `label`."""
        return Path(re.findall(rf"(?m)^{label}: +(.*)", self.printed)[index])

    def _step(self, found):
        block = f"```{found['kind']}\n{found['body']}```\n"
        if found["kind"] == "arena":
            Path("rule.arena").write_text(found["body"], encoding="utf-8")
            return block
        output = "\n".join(self._run(line) for line in found["body"].splitlines())
        return f"{block}\n```text\n{self._as_shown(output)}```\n"

    def _run(self, line):
        line = re.sub(r"(PROOF|EXPORT)_ID", lambda name: self._last_id(name[1].lower()), line)
        program, *words = shlex.split(line, comments=True)
        assert program == "arenalab", line
        if words[0] == "compare":  # the stand-in for TradingView's download, which the page describes
            Path(words[2]).write_text(downloaded(trades_in(self.file("Trades"))), encoding="utf-8", newline="")
        with redirect_stdout(io.StringIO()) as output:
            main(words)  # an error would exit
        self.printed += output.getvalue()
        return output.getvalue()

    def _last_id(self, kind):
        return re.findall(rf"{kind}_[0-9a-f]+\b", self.printed)[-1]

    def _as_shown(self, output):
        """The output without this machine's folders, and without an export's steps, which depend on today's date."""
        output = output.replace(str(self.home), "HOME").replace(str(Path.cwd()), ".").replace("\\", "/")
        return re.sub(r"(?m)^Steps\n(?: .*\n)+", "Steps\n    (left out here)\n", output)


def without_what_varies(page):
    """The page with timings masked, and the hashes in ids and file names, which can follow a library's version."""
    page = re.sub(r"[\d.]+ seconds on \w+", "SOME seconds", page)
    page = re.sub(r"(Judged: +)[\d-]+", r"\1TODAY", page)
    return re.sub(r"_[0-9a-f]{20}\b", "_HASH", page)
