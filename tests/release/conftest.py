import shutil

import pytest

from tests.release.playing import Player, unpack


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The released home and the input files, to read. No call is sent to it."""
    folder = unpack(tmp_path_factory.mktemp("released"))
    return Player(folder / "home", folder / "files")


@pytest.fixture
def fresh(released, tmp_path):
    """A home that does not exist yet."""
    return Player(tmp_path / "home", released.path("<files>"))


@pytest.fixture
def reopened(released, fresh):
    """A copy of the released home."""
    shutil.copytree(released.home, fresh.home)
    return fresh
