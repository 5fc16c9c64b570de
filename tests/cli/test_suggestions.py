"""Commands that the command line suggests can be pasted, and lead out of an interrupted search."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest

from arenalab import Lab, LabError
from arenalab.core.shell import can_be_pasted, shell_word
from tests.support import mcp_servers as servers
from tests.support.markets import FOLLOW, as_file, market

SYMBOLS = ["M&M.NS", "^GSPC", "ES1!", "EURUSD=X", "BRK.B", "BTC/USDT:USDT"]


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="it needs a POSIX shell")
def test_a_shell_reads_each_word_back():
    words = [*(f"{symbol}:1d" for symbol in SYMBOLS), "close > 1", "Zoë's $HOME"]
    typed = f"set -H -o history\nprintf '%s\\n' {' '.join(map(shell_word, words))}\n"
    assert subprocess.run(["bash"], input=typed, capture_output=True, encoding="utf-8").stdout.splitlines() == words


def test_windows_gets_double_quotes_or_no_command():
    words = ["M&M.NS:1d", "^GSPC", "A,B", r"C:\my bars.csv", r"C:\bars.csv", "BRK.B:1d"]
    assert [shell_word(word, "win32") for word in words] == [*(f'"{word}"' for word in words[:4]), *words[4:]]
    assert not any(can_be_pasted(word, "win32") for word in ("%PATH%", "$x", 'a"b', "a b\\", "a\nb"))


@pytest.mark.parametrize("symbol", SYMBOLS[:3])
def test_every_suggested_command_quotes_the_symbol(cli, home, tmp_path, symbol):
    (tmp_path / "rule.arena").write_text(FOLLOW, encoding="utf-8")
    shown = cli("data", "import", as_file(Lab(home), market(bars=600)), "--symbol", symbol).out
    shown += cli("sweep", tmp_path / "rule.arena", "--dataset", symbol).out
    naming = [line for line in re.findall(r"(?:`|Next: )(arenalab [^`\n]*)", shown) if symbol in line]
    assert {line.split()[1] for line in naming} >= {"data", "backtest"}
    for line in naming:
        assert shell_word(f"{symbol}:1d") in line and f"{symbol}:1d" in shlex.split(line)


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot send Ctrl+C to one process there")
@pytest.mark.parametrize(("command", "state"), [("abandon", "abandoned"), ("finish", "finished")])
def test_ctrl_c_in_research_names_the_commands_that_end_the_session(cli, home, command, state):
    def has_nodes():
        with suppress(LabError):
            return Lab(home).get_autoresearch().nodes

    words = [sys.executable, "-m", "arenalab", "research", "DEMO_IBM:1d", "--minutes", "5"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores Ctrl+C
    with subprocess.Popen(
        words, env=servers.environment(home), stderr=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as search:
        servers.until(has_nodes)
        search.send_signal(signal.SIGINT)
        said = search.communicate()[1]
    assert (search.returncode, "Traceback" in said) == (130, False)
    prove = ("prove", "example:turtle", "--dataset", "DEMO_IBM:1d")
    assert f"`arenalab {command}`" in cli(*prove).err
    assert cli(*re.search(rf"`arenalab ({command} \w+)`", said)[1].split()).status == 0
    assert (cli.json("session")["state"], cli(*prove).status) == (state, 0)
