"""Well-known rules that ship with the package. The first line of each file says what it is."""

from functools import cache
from importlib.resources import files

from arenalab.core.errors import Code, LabError, did_you_mean, quoted

PREFIX = "example:"


@cache
def _texts() -> dict[str, str]:
    found = {
        file.name.removesuffix(".arena"): file for file in files(__name__).iterdir() if file.name.endswith(".arena")
    }
    return {PREFIX + name: found[name].read_text(encoding="utf-8") for name in sorted(found)}


def listing() -> dict[str, str]:
    """What each example is, by the name that a `script` argument takes."""
    return {name: text.partition("\n")[0].removeprefix("# ") for name, text in _texts().items()}


def is_name(text: str) -> bool:
    return len(text) < 100 and text.strip().lower().startswith(PREFIX) and len(text.split()) == 1


def script_of(name: str) -> str:
    key = PREFIX + name.strip().lower().removeprefix(PREFIX)
    if key not in _texts():
        message = f"There is no example {quoted(name)}.{did_you_mean(key, _texts())}"
        raise LabError(Code.NOT_FOUND, message, f"The examples: {', '.join(_texts())}.")
    return _texts()[key]
