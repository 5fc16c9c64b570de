"""The language page keeps up with the code."""

import re
from pathlib import Path

from arenalab.core.errors import Code
from arenalab.indicators import TABLE
from arenalab.ir.problems import EXAMPLE
from arenalab.languages.arena.parser import parse
from arenalab.passes.lint import warnings
from tests.support.function_table import function_table

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")


def test_the_page_has_the_table_of_every_function():
    assert function_table() in PAGE, "paste the output of tests.support.function_table.function_table() into the page"
    assert set(re.findall(r"^\| `(\w+)", function_table(), re.M)) == {name for name in TABLE if name.isupper()}


def test_every_script_shown_is_valid():
    scripts = re.findall(r"```\w*\n(.*?)```", PAGE, re.S)
    assert len(scripts) >= 3
    assert {note.code for script in (*scripts, EXAMPLE) for note in warnings(parse(script))} == {"script.param_bound"}


def test_the_page_explains_every_error_code():
    assert [code for code in Code if code.startswith("script.") and f"| `{code}` |" not in PAGE] == []
