import re

from tests.docs.tutorial import PAGE, Reader, without_what_varies


def test_the_tutorial_shows_what_its_commands_print(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, reader = PAGE.read_text(encoding="utf-8"), Reader(home)
    real = reader.follow(page)
    outcomes = re.findall(r"(?m)^[A-Z ]+$", reader.printed)
    assert outcomes == ["SURVIVES", "MATCH", "MIRAGE"], "the page's own sentences describe these outcomes"
    assert without_what_varies(page) == without_what_varies(real), "run: python -m tests.docs.refresh_tutorial"
