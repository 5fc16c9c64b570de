"""Gives a rule the training bars of its references: the other datasets that it reads with `ON`.

`holdout` alone gives it their sealed bars.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from arenalab.core.alignment import last_closed
from arenalab.core.bars import Bars, Reference
from arenalab.core.errors import Code, LabError
from arenalab.core.shell import shell_word
from arenalab.core.times import Timeframe, iso
from arenalab.data.datasets import Dataset
from arenalab.data.derived import find_or_derive
from arenalab.ir.expr import Op
from arenalab.ir.program_series import request_of
from arenalab.ir.rule import Rule
from arenalab.judge.training_window import TrainingWindow
from arenalab.judge.universe import Universe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version
from arenalab.passes.expand import expand, own_market_nodes
from arenalab.stats.lead import shows_next_bar


def find(ledger: Ledger, timeframes: Iterable[Timeframe], *rules: Rule) -> list[Dataset]:
    """The other datasets that these rules read when they trade bars of these timeframes, in order of id."""
    found, absent = [], {}
    for name in sorted(
        {name for timeframe in set(timeframes) for rule in rules for name in rule.references(timeframe)}
    ):
        try:
            found.append(find_or_derive(ledger, name))
        except LabError as error:
            absent[name] = error
    if not absent:
        return found
    (name, first), *others = absent.items()
    lines = [line for rule in rules if isinstance(rule, PineRule) for line in rule.lines_reading(name)]
    call = f"Line {lines[0]}: request.security reads {name}" if lines else f'ON("{name}", ...)'
    also = f" The script also needs {', '.join(other for other, _ in others[:20])}." * bool(others)
    raise LabError(first.code, f"{call}: {first.message}{also}", first.hint, **first.details)


def stored(ledger: Ledger, versions: Sequence[int]) -> list[Dataset]:
    """Datasets as they stood at these versions, even if they have been replaced or removed since."""
    return [Dataset.of(ledger, ledger.rows(Version, id=version)[0]) for version in versions]


def of_universe(ledger: Ledger, universe: Universe) -> list[Dataset]:
    """The references that a universe's bars carry."""
    return stored(ledger, [each.version for each in universe.windows[0].bars.references.values()])


def sealed(ledger: Ledger, universe: Universe) -> list[Dataset]:
    """Those of its references that have a seal, and so have openings to spend."""
    return [each for each in of_universe(ledger, universe) if each.market.sealed_from is not None]


def for_rules(ledger: Ledger, universe: Universe, *rules: Rule) -> Universe:
    """The universe with the references of these rules, unless it has them. It refuses those that cannot serve."""
    timeframes = [window.bars.timeframe for window in universe.windows]
    if universe.windows[0].bars.references or not (found := find(ledger, timeframes, *rules)):
        return universe
    universe = Universe(attached(ledger, universe.windows, found))
    for window in universe.windows:
        _refuse_missing_columns(window.bars, rules)
        for other in found:
            _refuse_shifted_copy(window, other)
    return universe


def for_window(ledger: Ledger, window: TrainingWindow, *rules: Rule) -> TrainingWindow:
    """As `for_rules`, on one market."""
    return for_rules(ledger, Universe([window]), *rules).windows[0]


def attached(ledger: Ledger, windows: Sequence[TrainingWindow], found: Sequence[Dataset]) -> list[TrainingWindow]:
    """The windows with the training bars of these references. Every window ends before the earliest of their seals."""
    seals = [(each.market.sealed_from, each.id) for each in found if each.market.sealed_from is not None]
    seal, earliest = min(seals, default=(None, ""))
    training = {each.id: Reference(each.training(ledger), each.version.id) for each in found}
    cut = []
    for window in windows:
        bars, others = window.bars, training
        if seal is not None and seal < bars.until:
            if len(bars := bars.before(seal)) - window.first < 2:
                raise LabError(
                    Code.PERIOD_SEALED,
                    f"The rule reads {earliest}, which is sealed from {iso(seal)}, and these dates of "
                    f"{window.dataset.id} all lie after that.",
                    "Choose earlier dates. Or the user can lift that seal with "
                    f"`arenalab data unseal {shell_word(earliest)}`.",
                    sealed_from=iso(seal),
                )
            others = training | {earliest: replace(training[earliest], ends_training=True)}
        cut.append(replace(window, bars=with_references(bars, others)))
    return cut


def with_references(bars: Bars, others: Mapping[str, Reference]) -> Bars:
    """The bars with these references, each without the bars that have not closed by the last of their own."""
    kept = {}
    for name, other in others.items():
        if not (count := int(last_closed(bars, other.bars).max()) + 1):
            message = f"The rule reads {name}, which has no closed bar up to {iso(bars.time[-1])}."
            raise LabError(Code.TOO_SHORT, message, f"Import a history of {name} that reaches further back.")
        kept[name] = replace(other, bars=other.bars.take(slice(count)))
    return replace(bars, references=kept) if kept else bars


def refuse_unprovable(ledger: Ledger, universe: Universe) -> None:
    """Refuse a proof whose references are under research, end before the seal, or are real beside made-up markets."""
    for other in of_universe(ledger, universe):
        other.market.refuse_if_researched(ledger)
        if not other.builtin and (made_up := [each.id for each in universe.datasets if each.synthetic]):
            message = f"{made_up[0]} is made up, so a proof on it cannot spend an opening of {other.id}."
            raise LabError(Code.INVALID_ARGUMENT, message, "Prove the rule on a real market.")
        if universe.sealed_from is not None and other.version.last < universe.sealed_from:
            message = f"The rule reads {other.id}, which ends before the sealed period, on {iso(other.version.last)}."
            raise LabError(Code.TOO_SHORT, message, f"Import the newer bars of {other.id}.")


def _refuse_missing_columns(bars: Bars, rules: Sequence[Rule]) -> None:
    for node in own_market_nodes(expr for rule in rules for expr in rule.reads(bars)):
        if name := node.name if node.op is Op.ON else node.op is Op.REQUEST and request_of(node).symbol:
            other = bars.references[name].bars
            read = {
                part.name for part in own_market_nodes([expand(node.inner or node.args[0])]) if part.op is Op.COLUMN
            }
            absent = {"open", "high", "low"} if (other.high == other.low).all() else set()
            if missing := read & (absent if other.volume.any() else absent | {"volume"}):
                message = f"The rule reads the {min(missing)} of {name}, which has none."
                raise LabError(Code.MISSING_COLUMN, message, "Import a file that has it, or read only the close.")


def _refuse_shifted_copy(window: TrainingWindow, other: Dataset) -> None:
    """The same market with its times read too early would show a rule its own next bar."""
    same_market = other.version.symbol in window.dataset.market.symbols
    if same_market and shows_next_bar(window.bars, window.bars.references[other.id].bars):
        raise LabError(
            Code.INVALID_ARGUMENT,
            f"{other.id} is the same market as {window.dataset.id}, and its bars show moves before they happen there.",
            "The times of one are wrong. Import it again with the right time zone, or use HTF for longer bars.",
        )
