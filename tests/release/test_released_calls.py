"""A program that was written against the release gets the same answers, and leaves the same keys in the ledger.

A failure here is a broken promise, unless it corrects a wrong result: declare that in corrections.py.
"""

from tests.release.matching import Matcher, replay
from tests.release.playing import read_log
from tests.support import binance


def test_every_call_answers_as_it_did(released, fresh, monkeypatch):
    with binance.serving(monkeypatch):
        found = replay(read_log("calls"), released, fresh)
    assert not found, "\n".join(found)


def test_every_form_keeps_its_fingerprint_shape_and_variant_hashes(fresh):
    fresh.import_form_markets()
    found = []
    for form in read_log("forms"):
        expected = {part: form[part] for part in ("result", "keys")}
        lines = Matcher.for_step(form).differences(expected, fresh.play_form(form))
        found += [f"{form['tool']}:{form['name']}  {line}" for line in lines]
    assert not found, "\n".join(found)
