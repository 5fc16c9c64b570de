import random

import numpy as np
import pytest

from arenalab import LabError
from arenalab.ir.fingerprint import fingerprint
from arenalab.judge.research import parts_of
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen, frozen_script, script_of
from arenalab.passes.scale import absolute_comparisons
from arenalab.research.ideas import ideas_for
from arenalab.research.mutations import Mutator
from arenalab.research.survey import survey
from tests.support.markets import market, script
from tests.support.random_rules import random_rule

IDEAS = ideas_for(market("sessions", 600))


def test_a_written_rule_reads_back_as_the_same_rule():
    for seed in range(60):
        rule = parse(random_rule(random.Random(seed)))
        written = frozen_script(rule, rule.defaults)
        same = fingerprint(parse(written), {}) == fingerprint(rule, rule.defaults)
        assert same or "[0]" in written, seed  # the parser drops a written offset of 0


def test_every_idea_is_a_valid_script_with_no_absolute_level():
    for rule in survey(IDEAS):
        assert not absolute_comparisons(parse(script_of(rule)))


def test_nearly_every_mutation_is_a_valid_script():
    rules, valid = survey(IDEAS), 0
    for seed in range(60):
        mutator = Mutator(np.random.default_rng(seed), IDEAS, 1.0)
        rule = mutator.one_of(rules)
        for _ in range(4):
            try:
                rule = parse(script_of(mutator.mutate(frozen(rule, rule.defaults))[0]))
            except LabError:
                continue
            valid += 1
            assert rule.variants <= 400
    assert valid >= 0.95 * 240


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (script("close > open"), 0),
        (script("close > open", None, "timeout: 3 bars"), 0),
        (script("close > open and regime == BULL", None, "timeout: 3 bars", "stop_loss: 2%"), 2),
        (script("close > open", "close < open"), 1),
    ],
)
def test_each_comparison_and_exit_after_the_first_is_a_part(text, parts):
    assert parts_of(parse(text)) == parts
