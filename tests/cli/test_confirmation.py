"""`data unseal` asks a person at a terminal, and never blocks a script."""

import os
import sys
from contextlib import suppress

import pytest

from arenalab.cli import confirmation
from arenalab.cli.main import main
from tests.support.markets import bring, listed, market

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


@pytest.mark.parametrize(
    ("typed", "flags", "lifted"),
    [(b"n\n", (), False), (b"\n", (), False), (b"y\n", (), True), (b"n\n", ("--yes",), True), (b"", (), True)],
)
def test_unsealing_at_a_terminal(lab, monkeypatch, typed, flags, lifted):
    bring(lab, market(bars=100))
    person, program = os.openpty()
    os.write(person, typed)
    with (
        os.fdopen(program, encoding="utf-8") as keyboard,
        os.fdopen(os.dup(program), "w", encoding="utf-8") as screen,
    ):
        with monkeypatch.context() as patch, suppress(SystemExit):
            patch.setenv("ARENALAB_HOME", str(lab.home.root))
            patch.setattr(confirmation, "WAIT_SECONDS", 30 if typed else 1)
            patch.setattr(sys, "stdin", keyboard)
            patch.setattr(sys, "stdout", screen)
            main(["data", "unseal", "X:1d", *flags])
        os.write(person, b"\n")  # for a question that is still waiting
        print("THE END", file=screen, flush=True)
        shown = b""
        while b"THE END" not in shown:  # a terminal hands its text over in pieces
            shown += os.read(person, 4000)
        assert (b"Lift the seal of X:1d" in shown) == (not flags)
    os.close(person)
    assert (listed(lab)["sealed_from"] is None) == lifted
