"""Queries on research sessions and their trees of nodes. Each stays fast however large a tree grows."""

from arenalab.core.errors import Code, LabError, quoted
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node, Session


def sessions(ledger: Ledger) -> list[Session]:
    """Each session as it stands, oldest first."""
    return _sessions(ledger, "1")


def live_sessions(ledger: Ledger) -> list[Session]:
    """The sessions that are open or running, oldest first."""
    return _sessions(ledger, "state IN ('open', 'running')")


def keys(ledger: Ledger) -> list[str]:
    """The id of each session, oldest first."""
    return [key for (key,) in ledger.sql.execute("SELECT key FROM sessions GROUP BY key ORDER BY min(id)")]


def _sessions(ledger: Ledger, test: str) -> list[Session]:
    query = f"""SELECT sessions.* FROM (SELECT min(id) AS opened, max(id) AS newest FROM sessions GROUP BY key)
        JOIN sessions ON id = newest WHERE {test} ORDER BY opened"""
    return [Session(**row) for row in ledger.sql.execute(query)]


def session(ledger: Ledger, key: str) -> Session:
    """The session as it stands, or `request.not_found`."""
    if found := ledger.last(Session, key=key.strip()):
        return found
    raise LabError(Code.NOT_FOUND, f"This home has no session {quoted(key)}.", "start_autoresearch opens one.")


def live_session(ledger: Ledger, key: str) -> Session:
    """The session if it is open or running, or else `autoresearch.session_closed`."""
    found = session(ledger, key)
    if not found.live:
        raise LabError(
            Code.SESSION_CLOSED, f"The session {found.key} is {found.state}.", "start_autoresearch opens a new one."
        )
    return found


def _nodes(ledger: Ledger, key: str, rest: str, *values: object) -> list[Node]:
    return [Node(**row) for row in ledger.sql.execute(f"SELECT * FROM nodes WHERE session = ? {rest}", [key, *values])]


def latest(ledger: Ledger, key: str) -> Node | None:
    """The session's newest node, if it has any."""
    return next(iter(_nodes(ledger, key, "ORDER BY number DESC LIMIT 1")), None)


def newest(ledger: Ledger, key: str, count: int) -> list[Node]:
    """Up to `count` of the session's nodes, newest first."""
    return _nodes(ledger, key, "ORDER BY number DESC LIMIT ?", count)


def attempts(ledger: Ledger, key: str) -> int:
    """The attempts that this session has added to its market."""
    node = latest(ledger, key)
    return node.in_session if node else 0


def next_step(ledger: Ledger, key: str) -> int:
    """The step at which the Lab's own search continues."""
    last = _nodes(ledger, key, "AND step IS NOT NULL ORDER BY number DESC LIMIT 1")
    return (last[0].step or 0) + 1 if last else 0


def kept(ledger: Ledger, key: str, after: int = 0) -> list[Node]:
    """The kept nodes whose row came after the id `after`, oldest first."""
    query = "SELECT * FROM nodes INDEXED BY nodes_kept WHERE session = ? AND outcome = 'kept' AND id > ? ORDER BY id"
    return [Node(**row) for row in ledger.sql.execute(query, [key, after])]


def improvements(ledger: Ledger, key: str) -> list[Node]:
    """Each kept node that was the best when it came. The last is the session's best."""
    found: list[Node] = []
    for node in kept(ledger, key):
        if not found or rank(node) > rank(found[-1]):
            found.append(node)
    return found


def runners_up(ledger: Ledger, key: str, count: int) -> list[Node]:
    """Up to `count` kept nodes after the best, by falling score. The best of each other branch is preferred."""
    ranked = sorted(kept(ledger, key), key=rank, reverse=True)
    distinct = list({rank(node): node for node in reversed(ranked)}.values())[::-1]  # equal scores are equal trades
    leaders = {node.root: node.id for node in reversed(distinct)}
    chosen = sorted(distinct[1:], key=lambda node: leaders[node.root] != node.id)[:count]
    return sorted(chosen, key=rank, reverse=True)


def rank(node: Node) -> tuple[float, int]:
    """A key that orders nodes from worst to best. Of two with the same score, the simpler is the better."""
    return round(node.score, 9), -node.parts


def highest(ledger: Ledger, key: str, count: int) -> list[Node]:
    """Up to `count` nodes: the kept ones, the others within the limits, and then the rest, each by falling score."""
    return _nodes(
        ledger, key, "ORDER BY outcome = 'kept' DESC, outcome = 'over_limit', score DESC, number LIMIT ?", count
    )
