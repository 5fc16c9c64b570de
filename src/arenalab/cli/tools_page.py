"""Writes docs/tools.md from the tools themselves: `python -m arenalab.cli.tools_page docs/tools.md`."""

import inspect
import sys
from collections import defaultdict
from pathlib import Path
from typing import get_args

from arenalab.api.lab import TOOLS
from arenalab.api.operation import Operation
from arenalab.api.results import MAX_CHARACTERS, Result
from arenalab.cli.commands import COMMANDS
from arenalab.core.errors import Code
from arenalab.core.home import write_text
from arenalab.server.schema import input_schema

_INTRODUCTION = f"""# Tools

<!-- Generated: python -m arenalab.cli.tools_page docs/tools.md -->

Each tool is defined once, and can be used through MCP, the command line and Python. Every command has `--help`, and
its `--json` prints the result that MCP sends and nothing else. In Python:

```python
import arenalab

lab = arenalab.Lab()  # or Lab("another/home")
rule = lab.start_here().example
print(lab.run_sandbox_backtest(rule).metrics.net_return)  # a typed result
print(lab.call("run_sandbox_backtest", {{"script": rule}})["summary"])  # the JSON that MCP sends
```

- Every result has a one-sentence `summary`, and `next`: calls that can be sent unchanged. On the user's own data,
  following `next` never spends an opening.
- A result stays under {MAX_CHARACTERS:,} characters. If it would not, its longest list is cut (or `pine` is null) and
  `full_result_file` has all of it.
- Times are ISO 8601 UTC, and a bar is named by its open; a daily bar by 00:00 UTC of its trading date. `start` and
  `end` both include their bar. Returns and drawdowns are fractions. Null stands for an undefined number.
- `metrics` has `net_return`, `sharpe` (yearly, by the data's own bars per year), `max_drawdown`, `exposure`, and for
  closed trades `trades`, `win_rate` and `profit_factor`. `buy_and_hold` holds from the window's first close to its
  last, at no cost. `trades_file` is a CSV of every trade; one still open at the end has the `exit_reason` `open`.
- An error is `{{"error": {{"code", "message", "hint"}}}}`: over MCP with `isError`, on the command line with exit
  status 1, in Python as `arenalab.LabError`. Refused input costs no attempt and opens nothing.
"""


def _tool(tool: Operation) -> str:
    """One tool's section: its description, command, arguments and result fields."""
    schema, returned = input_schema(tool), inspect.signature(tool.method).return_annotation
    lines = [f"## {tool.name}", "", tool.description, ""]
    lines += [f"Command: `arenalab {name}`\n" for name, command in COMMANDS.items() if command.operation == tool.name]
    if schema["properties"]:
        lines += ["| argument | type | meaning |", "|---|---|---|"]
        for name, field in schema["properties"].items():
            mark = " (required)" if name in schema.get("required", ()) else ""
            lines.append(
                f"| `{name}`{mark} | {', '.join(field.get('enum', [field['type']]))} | {field['description']} |"
            )
        lines.append("")
    for number, model in enumerate(get_args(returned) or [returned]):
        fields = ", ".join(f"`{name}`" for name in model.model_fields if name not in Result.model_fields)
        lines += [f"{'Or' if number else 'Result'}: {fields}.", ""]
    return "\n".join(lines)


def _codes() -> str:
    """The section that lists the error codes by family."""
    families = defaultdict(list)
    for code in Code:
        family, _, name = code.partition(".")
        families[family].append(f"`{name}`")
    rows = "".join(f"| `{family}` | {', '.join(names)} |\n" for family, names in families.items())
    return f"## Error codes\n\nA code is its family, a dot and its name.\n\n| family | names |\n|---|---|\n{rows}"


def tools_page() -> str:
    """The whole text of docs/tools.md."""
    return "\n".join([_INTRODUCTION, *map(_tool, TOOLS.values()), _codes()])


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), tools_page())
