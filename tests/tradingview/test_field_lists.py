"""Lists of trades as people really bring them: translated, overlapping, or saved again by a spreadsheet."""

import json
import re
from dataclasses import replace

import pytest

from arenalab.core.errors import LabError
from arenalab.tradingview.compare.comparison import compare
from arenalab.tradingview.trade_list.read import read_pasted
from tests.data.loaders.support import FIELD
from tests.support.markets import owner
from tests.support.pine_lists import as_text, copied_cells, copied_rows, downloaded, table
from tests.support.pine_runs import lab_run

LISTS = json.loads((FIELD / "expected.json").read_text(encoding="utf-8"))["trade_lists"]
# The header, then the types in the order of TYPES, then the word for an open trade.
TYPES = ("Entry long", "Exit long", "Entry short", "Exit short")
LANGUAGES = {
    "fr": (
        "Numéro de trade,Type,Date et heure,Signal,Prix USD,Taille (qté),Taille (valeur),P&L net USD",
        ("Entrer long", "Sortir du long", "Entrer short", "Sortir du short"),
        "Ouverture",
    ),
    "de": (
        "Trade #,Typ,Datum und Uhrzeit,Signal,Preis USD,Größe (Menge),Größe (Wert),G&V netto USD",
        ("Long-Einstieg", "Long-Ausstieg", "Short-Einstieg", "Short-Ausstieg"),
        "Offen",
    ),
    "zh": (
        "交易 #,类型,日期和时间,信号,价格 USD,数量,价值,净损益 USD",
        ("多头进场", "多头出场", "空头进场", "空头出场"),
        "未平仓",
    ),
}


@pytest.fixture(scope="module")
def run(chart):
    run = lab_run('strategy "x"\nentry:\n condition: close > SMA(9)\nshort_entry:\n condition: close < SMA(9)', chart)
    assert run.trades[-1].exit_reason == "open"
    return run


def matches(run, text, trades=None):
    return compare(run.spec, run.bars, trades or run.trades, read_pasted(text), None).match


def translated(trades, language):
    header, types, still_open = LANGUAGES[language]
    rows = table(trades)[1:]
    for row in rows:
        row[1], row[3] = types[TYPES.index(row[1])], still_open if row[3] == "Open" else "x"
    return [header.split(","), *rows]


@pytest.mark.parametrize("case", LISTS, ids=lambda case: case["file"])
def test_each_field_list_gives_its_expected_result(lab, case):
    dataset = owner(lab).import_data(FIELD / case["bars"], "TEST", holdout=0).dataset.id
    export = lab.export_sandbox_pine(script=(FIELD / case["script"]).read_text(encoding="utf-8"), dataset=dataset)
    compared = lab.compare_tradingview_trades(export.export_id, path=FIELD / case["file"])
    assert (compared.match, compared.matched) == (case["match"], 15)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("separator", ",;\t")
def test_any_language(run, language, separator):
    header, *rows = translated(run.trades, language)
    assert matches(run, as_text([header, *rows], separator))
    assert matches(run, as_text([header, *rows[::-1]], separator))
    rows[-2][2], rows[-2][4] = rows[-2][3], "\u2014"
    assert matches(run, f"```\n{as_text([header, *rows], separator)}```")


def test_the_older_order_of_columns(run):
    assert matches(run, as_text([[row[at] for at in (0, 1, 3, 2, 4, 5, 7)] for row in translated(run.trades, "zh")]))


def test_a_translated_list_of_the_opposite_trades_does_not_match(run):
    other = {"long": "short", "short": "long"}
    opposite = [replace(each, side=other[each.side], pnl=-each.pnl) for each in run.trades]
    assert not matches(run, as_text(translated(opposite, "zh")))


def test_a_translated_list_that_shows_no_side_says_what_to_do(run):
    with pytest.raises(LabError, match="English"):
        read_pasted(as_text([row[:6] for row in translated(run.trades, "zh")]))


def test_only_an_open_trade_may_lack_its_size(run):
    rows = table(run.trades)
    rows[-1][5] = rows[-2][5] = ""
    assert matches(run, as_text(rows))
    rows[2][5] = ""
    with pytest.raises(LabError, match="Trade 1 has no entry row with a quantity"):
        read_pasted(as_text(rows))


@pytest.mark.parametrize("copy", [copied_rows, copied_cells, downloaded])
def test_screens_that_overlap(run, copy):
    whole = copy(run.trades)
    lines = whole.splitlines()
    size = len(lines) // len(run.trades)
    for cut in range(5 * size, 6 * size + 1):  # the first screen ends at any line of a trade
        second = lines[1 + 5 * size if copy is copied_cells else cut :]
        assert read_pasted("\n".join([*lines[: cut + 2 * size], *second])).trades == read_pasted(whole).trades


def test_a_chats_table(run):
    header, *rows = ["| " + " | ".join(map(str, row)) + " |" for row in table(run.trades)]
    assert matches(run, "\n".join([header, "|---" * 8 + "|", *rows]))


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%y %H:%M"])
def test_the_labs_trades_settle_which_part_of_a_date_is_the_day(run, form):
    early = [each for each in run.trades[:-1] if all(1 < int(row[2][8:10]) <= 12 for row in table([each])[1:])]
    text = downloaded(early, time_format=form)
    assert read_pasted(text).month_first
    assert matches(run, text, early)


# The words of the page: the types in the order of TYPES, then the sides, the entry, the exit and an open trade.
PAGES = {
    "de": (*LANGUAGES["de"][1], "Long", "Short", "Einstieg", "Ausstieg", "Offen"),
    "zh": (*LANGUAGES["zh"][1], "做多", "做空", "进场", "出场", "未平仓"),
    "es": (
        *("Entrada en largo", "Salida en largo", "Entrada en corto", "Salida en corto"),
        *("Largo", "Corto", "Entrada", "Salida", "Abierto"),
    ),
    "ru": (
        *("Вход в длинную позицию", "Выход из длинной позиции", "Вход в короткую позицию", "Выход из короткой позиции"),
        *("Длинная", "Короткая", "Вход", "Выход", "Открыта"),
    ),
}
DATES = {"de": r"\2. \1. \3, \4", "zh": r"\2 \1 \3 \4", "es": r"\2 de \1 de \3, \4", "ru": r"\2 \1. \3 г., \4"}  # noqa: RUF001


@pytest.mark.parametrize("language", PAGES)
@pytest.mark.parametrize("copied", [copied_rows, copied_cells])
def test_text_copied_from_the_page_in_another_language(run, language, copied):
    english = (*(each.title() for each in TYPES), "Long", "Short", "Entry", "Exit", "Open")
    words = dict(zip(english, PAGES[language], strict=True))
    text = re.sub("|".join(english), lambda found: words[found[0]], copied(run.trades).partition("\n")[2])
    if language != "zh":
        text = re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: "," if mark[0] == "." else ".", text)
    text = re.sub(r"([A-Z][a-z]{2}) (\d\d), (\d{4}), (\d\d:\d\d)", DATES[language], text)
    assert read_pasted(text).trades[:-1] == tuple(
        replace(trade, profit=read.profit)
        for trade, read in zip(read_pasted(copied(run.trades)).trades[:-1], read_pasted(text).trades, strict=False)
    )
    assert matches(run, text)
