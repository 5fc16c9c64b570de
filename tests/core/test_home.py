"""Where the home is on Windows, by a made-up user folder, and files that Windows holds open for a moment."""

from pathlib import Path

import pytest

from arenalab.clients.connect import connect
from arenalab.clients.doctor import check_for_second_home
from arenalab.clients.known import Machine
from arenalab.core.default_home import default_root
from arenalab.core.home import Home, write_text

EARLIER, PRIVATE = "AppData/Local/arenalab", "AppData/Local/Packages/Claude_x1/LocalCache/Local/arenalab"


@pytest.mark.parametrize(
    ("homes", "found"),
    [
        ([], ".arenalab"),
        ([EARLIER], EARLIER),
        ([PRIVATE], PRIVATE),
        ([EARLIER, PRIVATE], EARLIER),
        ([".arenalab", EARLIER], ".arenalab"),
    ],
)
def test_a_new_windows_home_is_outside_app_data_and_an_existing_one_is_found(user, homes, found):
    write_text(user / ".arenalab" / "errors.log", "not a home yet")
    for home in homes:
        write_text(user / home / "ledger.sqlite", "rows")
    assert default_root("win32", user, {}) == user / found


@pytest.mark.parametrize(
    ("home", "status"), [(EARLIER, "failed"), (".arenalab", "failed"), (PRIVATE, "ok"), ("D", "ok")]
)
def test_the_doctor_finds_a_clients_private_copy(user, home, status):
    machine = Machine("win32", user, {})
    (user / PRIVATE).mkdir(parents=True)
    assert [check.status for check in check_for_second_home(Home(user / home), machine)] == ["ok"]
    write_text(user / PRIVATE / "bars" / "a.bars", "bars")
    (check,) = check_for_second_home(Home(user / home), machine)
    assert (check.status, str(user / PRIVATE) in check.message) == (status, status == "failed")


def test_claude_desktop_keeps_the_config_that_exists_and_is_warned_about(user):
    def connected(home):
        return connect(Home(user / home), Machine("win32", user, {}), "claude-desktop", False, False)

    packaged = user / "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude"
    packaged.mkdir(parents=True)
    usual = write_text(user / "AppData/Roaming/Claude/claude_desktop_config.json", '{"mcpServers": {"other": {}}}')
    first = connected(".arenalab")
    assert (Path(first.file), [note.code for note in first.notes]) == (usual, ["client.quit_first"])
    own = write_text(packaged / usual.name, "{}")
    second = connected(EARLIER)
    assert (Path(second.file), second.notes[-1].code) == (own, "client.home_in_app_data")


@pytest.mark.parametrize(("refusals", "written"), [(3, True), (99, False)])
def test_a_file_that_windows_holds_for_a_moment_is_replaced(tmp_path, monkeypatch, refusals, written):
    path, rename, tries = write_text(tmp_path / "file", "old"), Path.replace, []

    def held(source, target):
        tries.append(target)
        if len(tries) <= refusals:
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    if written:
        write_text(path, "new")
    else:
        with pytest.raises(PermissionError):
            write_text(path, "new")
    assert (path.read_text("utf-8"), list(tmp_path.iterdir())) == ("new" if written else "old", [path])
