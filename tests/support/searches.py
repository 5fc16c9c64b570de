"""Short searches that reach the generations, with the fixture `early_generations`."""

from arenalab import Lab
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node
from tests.support.markets import bring, market, owner

ATTEMPTS = 16_000


def small_lab(folder):
    lab = Lab(folder)
    bring(lab, market(bars=1500))
    return lab


def tree_of(lab):
    with Ledger.open(lab.home) as ledger:
        return [(n.step, n.parent, n.script, n.params, n.score, n.in_session, n.in_market) for n in ledger.rows(Node)]


def searched_tree(folder, **arguments):
    lab = small_lab(folder)
    owner(lab).research("X", max_attempts=ATTEMPTS, seed=3, keep_open=True, **arguments)
    return tree_of(lab)
