"""Spreadsheets: xlsx, xls, xlsb and ods."""

import io
import re
import zipfile

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.cell_reader import typed_table
from arenalab.data.loaders.layout import not_market_data
from arenalab.data.loaders.rows import Table
from arenalab.data.loaders.unpacking import MAX_LOADED, too_large

MAX_CELLS = 30_000_000


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether a zip is a spreadsheet."""
    return any(name.startswith("xl/workbook.") or name == "content.xml" for name in archive.namelist())


def workbook_tables(content: bytes, symbol: str) -> list[Table]:
    """Every sheet that holds bars."""
    from python_calamine import CalamineWorkbook

    if content.startswith(b"PK"):
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a panic in the library's Rust is not an Exception
        message = "The file is not a workbook that can be read: it is damaged, or has a password."
        raise LabError(Code.UNREADABLE, message, "Save the sheet of bars as CSV.") from None
    tables, refusals = [], []
    for name, records in sheets.items():
        try:
            tables.append(typed_table(name, records, symbol))
        except LabError as refusal:
            refusals.append(refusal)
    if not tables:
        raise min(refusals, key=lambda each: each.code == Code.TOO_SHORT, default=not_market_data())
    return tables


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all memory."""
    if sum(each.file_size for each in archive.infolist()) > MAX_LOADED:
        raise too_large(MAX_LOADED)
    for name in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        sheet = archive.read(name)
        if wide := set(re.findall(rb' r="([A-Z]{2,3})\d', sheet)):
            width = max(sum((letter - 64) * 26**place for place, letter in enumerate(each[::-1])) for each in wide)
            if width * max(map(int, re.findall(rb' r="[A-Z]*(\d{1,9})"', sheet)), default=0) > MAX_CELLS:
                message = f"A sheet spans more than {MAX_CELLS:,} cells."
                raise LabError(Code.REQUEST_TOO_LARGE, message, "Save the bars alone, as CSV.")
