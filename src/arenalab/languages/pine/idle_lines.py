"""Finds lines that look as if they changed the trades, and do not."""

import re
from collections.abc import Iterator

from arenalab.core.errors import did_you_mean, quoted
from arenalab.languages.pine import syntax
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.flat import Const, is_na, resolved
from arenalab.languages.pine.properties import defaults
from arenalab.languages.pine.script import Concern, Finding
from arenalab.languages.pine.tokens import string_value

_ENTRY = re.compile(r"""\bstrategy\.(?:entry|order)\s*\(\s*(?:(?:id\s*=\s*)?("[^"\n]*"|'[^'\n]*')\s*,)?""")


def idle_lines(analysis: Analysis) -> set[Finding]:
    """Variables that are taken for settings, and orders that close an entry that the script never makes."""
    return {*_settings(analysis), *_unknown_entries(analysis)}


def _settings(analysis: Analysis) -> Iterator[Finding]:
    source, tree = analysis.source, analysis.tree
    declared = [(node.start, node.targets[0].name) for node in tree.body if isinstance(node, syntax.Declaration)]
    unread = [
        (at, name)
        for at, name in declared
        if name in defaults(source.version) and not re.search(rf"(?<![\w.]){name}\b(?!\s*=[^=])", source.code)
    ]
    for at, name in (*unread, *tree.dotted_settings):
        message = (
            f"This only declares a variable named {name}, and changes no setting, as on TradingView. To set "
            f"{name.removeprefix('strategy.')}, give it as an argument of strategy(), or in properties."
        )
        yield Finding(source.line(at), Concern.IGNORED_SETTING, message)


def _unknown_entries(analysis: Analysis) -> Iterator[Finding]:
    """The text is searched, so that an entry that an input has switched off still counts."""
    written = _ENTRY.findall(analysis.source.code)
    if not written or not all(written):  # an id is computed
        return
    ids = list(dict.fromkeys(map(string_value, written)))
    named = ((order, resolved(order.args["entry"])) for order in analysis.orders if "entry" in order.args)
    unknown = {
        (order.at, order.function, str(entry.value))
        for order, entry in named
        if isinstance(entry, Const) and not is_na(entry) and entry.value and entry.value not in ids
    }
    for at, function, name in sorted(unknown)[:20]:
        message = f"No entry has the id {quoted(name)}, so this {function} does nothing, as on TradingView."
        yield Finding(analysis.source.line(at), Concern.UNKNOWN_ENTRY, message + did_you_mean(name, ids))
