"""What a column's name says about it, in the languages that exports come in."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

PRICES = ("open", "high", "low", "close")
DIVIDEND_COLUMNS = ("adjusted", "dividends", "splits")  # the columns that tell of dividends; a row may lack them
_NAMES = {
    "open": "open o opening first eroffn eroffnung eroeffnung eroffnungskurs erster erstkurs ouverture ouv premier "
    "apertura abrir abertura otwarcie oppning acilis pembukaan открытие откр 开盘 开盘价 開盤 開盤價 開市 始値 시가 "
    "오픈",
    "high": "high h hi highest max maximum hoch hochst hochstkurs tageshoch haut plushaut maximo maxima massimo hoog "
    "hoogste najwyzszy hogsta yuksek максимум макс 最高 最高价 最高價 高値 고가",
    "low": "low l lo lowest min minimum tief tiefst tiefstkurs tagestief bas plusbas minimo minima laag laagste "
    "najnizszy lagsta dusuk минимум мин 最低 最低价 最低價 安値 저가",
    "close": "close c closing closelast schluss schlusskurs cloture fermeture cierre chiusura fechamento slot "
    "slotkoers zamkniecie stangning kapanis закрытие 收盘 收盘价 收盤 收盤價 終値 종가",
    "last": "last latest price settle zuletzt letzter kurs dernier cours ultimo ostatnio simdi цена",
    "adjusted": "adjclose adjustedclose closeadj adjusted",
    "dividends": "dividends dividend dividendamount divcash exdividend cashdividend dividende dividenden dividendos",
    "splits": "stocksplits",
    "volume": "volume v vol volumen volumes volumi wolumen volym hacim realvolume basevolume volumefrom totalvolume "
    "hac stuck stucke stuecke stuckzahl quantidade quantite cantidad sharestraded totaltradedquantity объем "
    "成交量 成交股數 出来高 売買高 거래량",
    "ticks": "tickvol tickvolume tickqty",
    "turnover": "umsatz",
    "symbol": "symbol ticker sym pair instrument code tscode name symbole simbolo 股票代码 代码",
    "time": "time t date datetime timestamp ts unix unixtime unixtimestamp epoch opentime timeopen starttime start "
    "begin tradedate tradingday day dt period tsevent timeperiodstart windowstart dtyyyymmdd gmttime localtime utc "
    "datum zeit uhrzeit zeitstempel heure fecha hora data ora czas tijd tarih hour дата время "
    "日期 时间 時間 日付 日付け 日時 날짜 일자 일시 시간",
    "end": "closetime timeclose endtime end timeperiodend",
}
_FILLER = {"price", "px", "prc", "value", "kurs", "cours", "de", "du", "d"}
_ADJUSTED_OF_TICKER = re.compile(r"adj close (.+)|(.+) (?:adj close|(?<!open )(?<!high )(?<!low )(?<!close )adjusted)")
_PLOTS = {"ma", "sma", "ema", "wma", "rma", "avg", "osc", "delta", "roc", "rsi", "buy", "sell", "up", "down", "mean"}


class NameParts(NamedTuple):
    """A column's name, split into its role (a key of `_NAMES`, or empty) and the rest, such as a ticker."""

    role: str
    qualifier: str


def words(name: str) -> list[str]:
    """The name's words in lower case, without accents: `BidOpen` and `<bid_open>` give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).replace("ı", "i")  # noqa: RUF001
    bare = "".join(char for char in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", bare.casefold())


_ROLES = {"".join(words(name)): role for role, names in _NAMES.items() for name in names.split()}


@lru_cache(maxsize=4096)
def role(name: str) -> str:
    """The role that the whole name gives a column, or nothing. `High band` and `Volume MA` have none."""
    parts = words(re.sub(r"^\s*\d[a-z]?\. ", "", name))
    return _ROLES.get("".join(parts)) or _ROLES.get("".join(part for part in parts if part not in _FILLER), "")


@lru_cache(maxsize=4096)
def role_and_qualifier(name: str) -> NameParts:
    """The role that the name's first or last word gives it, and the rest: `Close_AAPL` is the close of `AAPL`."""
    parts = words(re.sub(r"(?i)^(bid|ask|mid)(?=open|high|low|close)", r"\1 ", name))
    if len(parts) > 1 and not role(name):
        if len(parts) == 2 and parts[0] in ("bid", "ask", "mid") and parts[1] in ("o", "h", "l", "c"):
            return NameParts(_ROLES[parts[1]], parts[0].upper())
        if ticker := _ADJUSTED_OF_TICKER.fullmatch(" ".join(parts)):
            return NameParts("adjusted", (ticker[1] or ticker[2]).upper())
        ends = [(parts[0], parts[1:]), (parts[-1], parts[:-1])]
        for word, rest in sorted(ends, key=lambda end: end[0] not in (*PRICES, "volume")):
            if len(word) > 1 and _ROLES.get(word) in (*PRICES, "last", "volume", "time"):
                return NameParts(_ROLES[word], " ".join(rest).upper())
    return NameParts(role(name), "")


def is_volume_unit(qualifier: str) -> bool:
    """Whether `Volume <qualifier>` is a volume in some asset, and not an indicator drawn from one."""
    return bool(re.fullmatch(r"\w{2,6}|CURRENCY|1000\w+|BASE ASSET", qualifier)) and qualifier.lower() not in _PLOTS
