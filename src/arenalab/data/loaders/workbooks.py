"""Reads spreadsheets (xlsx, xls, xlsb and ods) with python-calamine."""

import io
import re
import zipfile
from typing import Any

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.cell_reader import typed_table
from arenalab.data.loaders.errors import not_market_data
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Table
from arenalab.data.loaders.unpacking import MAX_LOADED

MAX_CELLS = 30_000_000
_SAVE_AS_CSV = "Save the one sheet that you need as CSV."


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether a zip is a spreadsheet."""
    return any(name.startswith("xl/workbook.") or name == "content.xml" for name in archive.namelist())


def read_sheets(content: bytes, max_bytes: int = MAX_LOADED) -> dict[str, list[list[Any]]]:
    """The rows of each sheet, by its name. `max_bytes` limits the size of the unpacked workbook."""
    from python_calamine import CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(content)), max_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (KeyboardInterrupt, SystemExit, LabError):
        raise
    except BaseException:  # a panic in the library's Rust is not an Exception
        message = "The file is not a workbook that can be read. It may be damaged, or have a password."
        raise LabError(Code.UNREADABLE, message, _SAVE_AS_CSV) from None


def workbook_tables(content: bytes, options: ReadOptions) -> list[Table]:
    """Every sheet that holds bars."""
    tables, refusals = [], []
    for name, records in read_sheets(content).items():
        try:
            tables.append(typed_table(name, records, options))
        except LabError as refusal:
            refusals.append(refusal)
    if not tables:
        raise min(refusals, key=lambda each: each.code == Code.TOO_SHORT, default=not_market_data())
    return tables


def _check_size(archive: zipfile.ZipFile, max_bytes: int) -> None:
    """Refuses a workbook that is too large.

    A sheet is loaded as a full rectangle, so one far-off cell could take all the memory.
    """
    if sum(each.file_size for each in archive.infolist()) > max_bytes:
        message = f"The workbook unpacks to more than {max_bytes // 2**20:,} MB, which is the limit."
        raise LabError(Code.REQUEST_TOO_LARGE, message, _SAVE_AS_CSV)
    for name in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        sheet = archive.read(name)
        if not re.search(rb' r="(?:[A-Z]{2}|[A-Z]?\d{7})', sheet):  # 26 columns of under a million rows always fit
            continue
        columns = set(re.findall(rb' r="([A-Z]{1,9})\d', sheet))
        width = max((sum((c - 64) * 26**place for place, c in enumerate(each[::-1])) for each in columns), default=1)
        if width * max(map(int, re.findall(rb' r="[A-Z]*(\d{1,18})"', sheet)), default=0) > MAX_CELLS:
            message = f"A sheet spans more than {MAX_CELLS:,} cells, which is the limit."
            raise LabError(Code.REQUEST_TOO_LARGE, message, _SAVE_AS_CSV)
