"""Finds the files that a folder or a pattern names, and the symbol in each file's name."""

import glob
import re
from itertools import islice
from pathlib import Path

from arenalab.core.errors import Code, LabError, quoted

MAX_FILES = 1000
_EXTENSIONS = r"(?:\.(?:csv|tsv|txt|dat|prn|jsonl?|xls[xmb]?|ods|parquet|feather|arrow|zip|gz|bz2|xz|zst))+$"
_TIMEFRAME = r"\d+ ?(?:s|m|min|mins|minutes?|h|hours?|d|days?|w|wk|weeks?|mo)|(?:m|h|d|w|mn)\d{1,2}|[dhw]"
_DETAIL = r"daily|weekly|monthly|hourly|minute|data|history|historical|prices|candles|candlestick|klines|ohlcv?"
_DATE = r"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?|\d{1,3}"


def is_several(path: Path) -> bool:
    """Whether the path is a folder, or a pattern with `*` or `?` that is not itself a file's name."""
    try:
        return path.is_dir() or (bool(re.search(r"[*?]", str(path).removeprefix("\\\\?\\"))) and not path.exists())
    except OSError:  # such as a name that is too long, which reading it reports
        return False


def files_in(path: Path) -> list[Path]:
    """The files in the folder itself, or those that match the pattern, by name. Hidden files are left out."""
    pattern = str(Path(glob.escape(str(path))) / "*") if path.is_dir() else str(path).replace("[", "[[]")
    names = glob.iglob(pattern, recursive=True)  # noqa: PTH207  # Path.glob takes no absolute pattern
    wanted = (each for each in map(Path, names) if each.is_file() and not each.name.startswith("~$"))
    found = sorted(islice(wanted, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        message = f"{quoted(path, 500)} names more than {MAX_FILES:,} files."
        raise LabError(Code.REQUEST_TOO_LARGE, message, "Import them in parts, with a pattern such as A*.csv.")
    if not found:
        code = Code.UNREADABLE if path.is_dir() else Code.DATA_NOT_FOUND
        hint = "Give a file, a folder that holds files of bars, or a pattern such as data/**/*.csv."
        raise LabError(code, f"There are no files in {quoted(path, 500)}.", hint)
    return found


def symbol_in_name(path: Path) -> str:
    """The file's name up to its timeframe or date: `BTCUSDT` for `BTCUSDT-1h-2024-01.zip`."""
    stem = re.sub(r" ?\(\d+\)$", "", re.sub(_EXTENSIONS, "", path.name, flags=re.IGNORECASE))
    end = re.search(rf"(?i)[-_, ]+(?:{_TIMEFRAME}|{_DETAIL}|{_DATE})(?![a-z0-9])|,", stem)
    return re.sub(r"[^\w.^=!&+-]+", "_", stem[: end.start()] if end and end.start() else stem).strip("_")
