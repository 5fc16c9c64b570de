"""The errors that several readers raise. None of them quotes the file, which may be any file of the user's."""

from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError

HEADER_HINT = "Give the file a first row that names its columns, such as time,open,high,low,close,volume."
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


def missing_columns(names: list[str]) -> LabError:
    """The error for a table that lacks some of the four prices."""
    hint = "Export whole bars, with open, high, low and close. If the columns are there, give them those names."
    return LabError(Code.MISSING_COLUMN, f"The file has no column for: {', '.join(names)}.", hint, missing=names)
