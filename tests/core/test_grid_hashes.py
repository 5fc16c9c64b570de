"""The ledger stores packed formulas, so what one stands for is fixed."""

import random
import zlib

import numpy as np
import pytest

from arenalab.core.grid_hashes import HashFormula
from arenalab.ir.fingerprint import hash_formula, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from tests.support.random_rules import random_rule

PACKED = (
    b'[[2,2],[{"values":[[1.0],[NaN]]},{"values":[[0.0,0.1]]},[12900419083752327130'
    b",true,[[0],[1]]],[17123849128740995341,false,[[2],3955498375465532209]]],[3]]"
)
HASHES = [12503055762813006333, 7805798865451863765, 2161712379260060310, 10187517614868748158]


@pytest.mark.parametrize("seed", range(30))
def test_a_packed_formula_gives_the_hash_of_each_variant(seed):
    grid = Grid.whole(parse(random_rule(random.Random(seed))))
    hashes = HashFormula.unpacked(hash_formula(grid).packed()).hashes()
    for index in {0, grid.size // 2, grid.size - 1}:
        assert hashes[index] == variant_hashes(Grid.single(grid.rule, grid.variant(index)))[0]


def test_the_packed_form_is_pinned():
    formula = HashFormula((2, 2))
    parts = [formula.number(np.array(each)) for each in ([[1.0], [np.nan]], [[-0.0, 0.1]], 7.0)]
    formula.root = formula.operation(5, False, [parts[2], formula.operation(9, True, parts), parts[2]])
    stored = HashFormula.unpacked(zlib.compress(PACKED))
    assert formula.hashes().tolist() == stored.hashes().tolist() == HASHES
