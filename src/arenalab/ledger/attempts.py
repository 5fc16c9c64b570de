"""Counts attempts, and keeps a sample of their returns for PBO. Neither slows down as the ledger grows.

Attempts are stored in batches. A batch keeps its variants' 64-bit hashes, sorted, so an attempt takes 8 bytes. A
batch of a long search keeps the formula for its whole grid's hashes instead, which is far shorter. Only batches with
the same `shape` (the rule with its numbers left out) can hold the same variant.

A batch also keeps the returns of each variant whose hash may be among the `POOL_SIZE` lowest in its context (the same
bars, dates and costs). Hashes are uniform, so those are a fair sample of any number of attempts.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from arenalab.core.arrays import Bools, Floats, Words
from arenalab.core.grid_hashes import HashFormula
from arenalab.ledger.database import Ledger, placeholders
from arenalab.ledger.records import Batch

POOL_SIZE = 2000
_POOL_ROOM = 2400  # hashes are uniform: of N, the 2,000th lowest is under 2,400 / N of their range, by 9 deviations
_REMEMBERED = 8_000_000  # the most hashes that a `Seen` holds, beyond those of its latest shape
_DECLARED, _SHOWN = "declared", "shown"
_POOLED = np.dtype([("hash", "<u8"), ("blocks", "<f8", 32)])


@dataclass(frozen=True, eq=False)
class Pool:
    """A sample of variants for PBO. `hashes` has shape (variants,) and `blocks` (variants, 32).

    The training bars are cut into 16 blocks. A row of `blocks` has the variant's sum of returns in each block, then the
    sums of their squares.
    """

    hashes: Words
    blocks: Floats

    @classmethod
    def empty(cls) -> "Pool":
        return cls(np.empty(0, np.uint64), np.empty((0, 32)))

    def merged(self, other: "Pool", size: int = POOL_SIZE) -> "Pool":
        """The distinct variants of both with the lowest hashes, in that order."""
        hashes, rows = np.unique(np.concatenate([self.hashes, other.hashes]), return_index=True)
        return Pool(hashes[:size], np.concatenate([self.blocks, other.blocks])[rows[:size]])

    def within(self, share: float) -> "Pool":
        """The variants whose hashes lie in this share of the range of all hashes, from 0 up."""
        low = self.hashes / 2.0**64 <= share
        return Pool(self.hashes[low], self.blocks[low])


@dataclass(frozen=True)
class AttemptScope:
    """Where attempts are charged.

    `symbol` is the one that was run, and `symbols` are all those of its market. `context` is a key of the bars, dates
    and costs. The bars span from `since` to `until`, in seconds since 1970.
    """

    symbol: str
    symbols: frozenset[str]
    context: str
    since: int
    until: int


class Seen:
    """Tells which variants are counted. It remembers the shapes last asked for, and reads only their newer batches.

    Drop it if a transaction in which it was used is rolled back.
    """

    def __init__(self) -> None:
        self._shapes: dict[tuple[str, str, frozenset[str]], tuple[int, Words]] = {}  # the last batch, and all hashes
        self._size = 0

    def fresh(self, ledger: Ledger, scope: AttemptScope, shape: str, hashes: Words) -> Words:
        """The distinct ones of these hashes that the market has not seen in this context, sorted."""
        key = shape, scope.context, scope.symbols
        last, seen = self._shapes.pop(key, (0, np.empty(0, np.uint64)))
        self._size -= len(seen)
        query = """SELECT id, symbol, hashes, formula FROM attempts INDEXED BY attempts_by_shape
            WHERE shape = ? AND context = ? AND id > ? ORDER BY id"""
        if rows := ledger.sql.execute(query, [shape, scope.context, last]).fetchall():
            parts = [_hashes_in(row["hashes"], row["formula"]) for row in rows if row["symbol"] in scope.symbols]
            added = _lacking(np.concatenate([seen[:0], *parts]), seen)
            last, seen = rows[-1]["id"], np.insert(seen, np.searchsorted(seen, added), added)
        while self._size > _REMEMBERED:
            self._size -= len(self._shapes.pop(next(iter(self._shapes)))[1])
        if len(seen):
            self._shapes[key], self._size = (last, seen), self._size + len(seen)
        return _lacking(hashes, seen)


def count(
    ledger: Ledger,
    scope: AttemptScope,
    shape: str,
    hashes: Words,
    sample: Pool,
    seen: Seen | None = None,
    formula: bytes | None = None,
) -> int:
    """Record the variants that the market has not seen in this context, and return how many they are.

    `formula` is a packed `HashFormula` of all these `hashes`. It is stored in their place if it is shorter.
    """
    with ledger.transaction():
        if len(fresh := (seen or Seen()).fresh(ledger, scope, shape, hashes)):
            shorter = formula if formula and len(formula) < fresh.nbytes else None
            _append(ledger, scope, shape, len(fresh), fresh, sample, shorter)
    return len(fresh)


def pooled_share(ledger: Ledger, scope: AttemptScope, new: int = 0) -> float:
    """The share of the hashes' range in which an attempt may enter the sample for PBO, once `new` more are counted."""
    return _POOL_ROOM / max(new + _in_context(ledger, scope), 1)


def declare(ledger: Ledger, scope: AttemptScope, request: str, declared: int) -> int:
    """Add attempts that were made outside the Lab, and return how many are new.

    A request that is sent several times is charged only its largest declaration.
    """
    with ledger.transaction():
        more = declared - sum(
            batch.count for batch in ledger.rows(Batch, shape=request, context=_DECLARED, symbol=scope.symbols)
        )
        if more > 0:
            _append(ledger, replace(scope, context=_DECLARED), request, more, Pool.empty().hashes, Pool.empty())
    return max(more, 0)


def record_view(ledger: Ledger, scope: AttemptScope) -> None:
    """Record that these bars have been shown. That is no attempt, but no later seal may treat them as hidden."""
    with ledger.transaction():
        if not was_shown(ledger, scope.symbols, scope.context):
            _append(ledger, scope, _SHOWN, 0, Pool.empty().hashes, Pool.empty())


def was_shown(ledger: Ledger, symbols: Collection[str], context: str) -> bool:
    """Whether `record_view` has recorded bars of any of these symbols under this context."""
    return bool(ledger.rows(Batch, shape=_SHOWN, context=context, symbol=symbols))


def pool(ledger: Ledger, scope: AttemptScope, shape: str | None = None) -> Pool:
    """The market's attempts in this context, or those of one `shape`, up to the `POOL_SIZE` lowest hashes."""
    symbols = placeholders(scope.symbols)
    query = f"SELECT shape, pool FROM attempts WHERE context = ? AND symbol IN ({symbols}) AND length(pool) > 0"
    rows = ledger.sql.execute(query, [scope.context, *scope.symbols])
    pooled = np.frombuffer(b"".join(blob for own, blob in rows if shape in (None, own)), _POOLED)
    return Pool.empty().merged(Pool(pooled["hash"], pooled["blocks"]))


def of_shape(ledger: Ledger, symbols: Collection[str], shape: str) -> int:
    """How many attempts on these symbols have this shape, in any context."""
    rows = ledger.sql.execute("SELECT symbol, count FROM attempts WHERE shape = ?", [shape])
    return sum(count for symbol, count in rows if symbol in symbols)


def batches_of_shape(ledger: Ledger, scope: AttemptScope, shape: str) -> int:
    """How many batches have this shape in this context. `Seen` must read them all to tell what is new."""
    query = "SELECT count(*) FROM attempts INDEXED BY attempts_by_shape WHERE shape = ? AND context = ?"
    return int(ledger.sql.execute(query, [shape, scope.context]).fetchone()[0])


def was_counted(ledger: Ledger, shape: str, variant_hash: int) -> bool:
    """Whether this variant has been counted as an attempt, on any market."""
    batches = ledger.sql.execute("SELECT hashes, formula FROM attempts WHERE shape = ?", [shape])
    return any(np.uint64(variant_hash) in _hashes_in(*batch) for batch in batches)


def total(ledger: Ledger, symbols: Collection[str]) -> int:
    """All attempts ever made on these symbols."""
    return sum(_latest(ledger, "in_symbol", "symbol = ?", symbol) for symbol in symbols)


def explored(ledger: Ledger, symbols: Collection[str], after: int | None = None) -> tuple[int, int] | None:
    """The span of the bars that have been run on or shown, or of its part past `after`. None if there is none."""
    floor = np.iinfo(np.int64).min if after is None else after
    ends = {symbol: _first(ledger, "until", symbol, floor, "DESC") for symbol in symbols}
    if not (found := {symbol: end for symbol, end in ends.items() if end is not None}):
        return None
    since = min(_first(ledger, "since", symbol, floor, "ASC") or 0 for symbol in found)
    return max(since, floor), max(found.values())


def _first(ledger: Ledger, column: str, symbol: str, after: int, order: str) -> int | None:
    """The lowest or highest `since` or `until` of the symbol's batches that end after a time, found by its index."""
    query = f"""SELECT {column} FROM attempts INDEXED BY attempts_by_{column} WHERE symbol = ? AND until > ?
        ORDER BY {column} {order} LIMIT 1"""
    row = ledger.sql.execute(query, [symbol, after]).fetchone()
    return int(row[0]) if row else None


def _append(
    ledger: Ledger, scope: AttemptScope, shape: str, new: int, hashes: Words, sample: Pool, formula: bytes | None = None
) -> None:
    sample = sample.within(pooled_share(ledger, scope, new))
    kept = _isin_sorted(sample.hashes, hashes)
    pooled = np.empty(np.count_nonzero(kept), _POOLED)
    pooled["hash"], pooled["blocks"] = sample.hashes[kept], sample.blocks[kept]
    ledger.append(
        Batch(
            symbol=scope.symbol,
            context=scope.context,
            shape=shape,
            count=new,
            in_context=new + _in_context(ledger, scope),
            in_symbol=new + total(ledger, [scope.symbol]),
            since=scope.since,
            until=scope.until,
            hashes=b"" if formula else hashes.astype("<u8").tobytes(),
            formula=formula,
            pool=pooled.tobytes(),
        )
    )


def _hashes_in(hashes: bytes, formula: bytes | None) -> Words:
    """The variants that a batch stands for. Those of a formula may include some that earlier batches counted."""
    return HashFormula.unpacked(formula).hashes() if formula else np.frombuffer(hashes, "<u8")


def _lacking(hashes: Words, ordered: Words) -> Words:
    """The distinct ones of these hashes that are not among the `ordered` ones, sorted."""
    hashes = np.sort(hashes)
    wanted = ~_isin_sorted(hashes, ordered)
    wanted[1:] &= hashes[1:] != hashes[:-1]
    return hashes[wanted]


def _in_context(ledger: Ledger, scope: AttemptScope) -> int:
    return _latest(ledger, "in_context", "context = ? AND symbol = ?", scope.context, scope.symbol)


def _latest(ledger: Ledger, column: str, where: str, *values: str) -> int:
    row = ledger.sql.execute(f"SELECT {column} FROM attempts WHERE {where} ORDER BY id DESC LIMIT 1", values).fetchone()
    return int(row[0]) if row else 0


def _isin_sorted(values: Words, ordered: Words) -> Bools:
    if not len(ordered):
        return np.zeros(len(values), np.bool_)
    found: Bools = ordered[np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)] == values
    return found
