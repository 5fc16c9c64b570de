"""The errors that several readers raise. They quote no more of a file than the names above a table of numbers."""

from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError, quoted
from arenalab.data.loaders.numbers import is_number

COLUMNS_HINT = "Set `columns` to each column's name or number, such as time=1,open=2,high=3,low=4,close=Last,volume=6."
HEADER_HINT = f"{COLUMNS_HINT} Or give the file a first row with the names time, open, high, low, close and volume."
_MAX_NAMES_SHOWN = 30
_MAY_COME_FROM_ENCODING = (Code.UNREADABLE, Code.MISSING_COLUMN, Code.BAD_BAR, Code.CONFLICT)


def not_market_data() -> LabError:
    """The error for a file in which no bars can be found."""
    hint = "Give a CSV, JSON, Excel, parquet or feather file with a time, open, high, low and close for each bar."
    return LabError(Code.UNREADABLE, "The file is not a table of price bars.", hint)


def no_rows() -> LabError:
    """The error for an empty table."""
    return LabError(Code.TOO_SHORT, "The file has no bars.", "Export it again, with a longer range of dates.")


def too_many_rows() -> LabError:
    """The error for a file that is longer than any dataset."""
    message = f"The file has more than {MAX_BARS:,} rows, which is the most that a dataset holds."
    hint = "Use a longer timeframe or a shorter history, or save each market in a file of its own."
    return LabError(Code.REQUEST_TOO_LARGE, message, hint)


def damaged_file() -> LabError:
    """The error for a file that cannot be unpacked or parsed to its end."""
    message = "The file is damaged or cut short, or is packed in a way that cannot be read."
    return LabError(Code.UNREADABLE, message, "Download it again, or unpack it and import what it holds.")


def with_encoding_hint(error: LabError, guessed_encoding: str | None) -> LabError:
    """The same error, with a word on the encoding if a wrong guess of it could be the cause."""
    if guessed_encoding is None or error.code not in _MAY_COME_FROM_ENCODING:
        return error
    hint = (
        f"{error.hint} The file's encoding was guessed to be {guessed_encoding}. If that is wrong, set `encoding` "
        "(such as cp1252, cp1251 or gb18030), or save the file as UTF-8."
    )
    return LabError(error.code, error.message, hint, **error.details)


def with_header_shown(error: LabError, header: list[str]) -> LabError:
    """The same error with the header's numbered names, from which to choose `columns`. No number in it is shown."""
    if not header or "header" in error.details:
        return error
    names = ["?" if is_number(name) else quoted(name.strip(), 30)[1:-1] for name in header[:_MAX_NAMES_SHOWN]]
    listed = ", ".join(f"{at} '{name}'" for at, name in enumerate(names, 1))
    return LabError(error.code, f"{error.message} Its columns are {listed}.", error.hint, **error.details, header=names)


def missing_columns(names: list[str]) -> LabError:
    """The error for a table that lacks some of the four prices."""
    hint = (
        f"Export whole bars, with open, high, low and close. If the columns are there: {COLUMNS_HINT} "
        "Set `closes_only` to store closes alone, as a series that rules can read but not trade."
    )
    return LabError(Code.MISSING_COLUMN, f"The file has no column for: {', '.join(names)}.", hint, missing=names)
