"""Where the home is when nobody names one.

On Windows it is kept out of AppData. A packaged app, such as Claude Desktop, and every server that it starts have their
new files in AppData redirected to a private folder of the package. A home there would be split in two.
"""

import glob
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_data_path


def default_root(system: str, user: Path, environment: Mapping[str, str]) -> Path:
    """The default home on a system (as `sys.platform` names it), for the user whose folder is `user`.

    On Windows, a home that an earlier release made in AppData is used for as long as it is the only one.
    """
    if system != "win32":
        return user_data_path("arenalab", appauthor=False)
    usual, earlier = user / ".arenalab", _app_data(user, environment)["Local"] / "arenalab"
    places = [usual, earlier, *redirected_copies(earlier, user, environment)]
    return next((place for place in places if (place / "ledger.sqlite").exists() or (place / "bars").exists()), usual)


def is_in_app_data(root: Path, user: Path, environment: Mapping[str, str]) -> bool:
    """Whether a packaged app's new files in this folder would be redirected."""
    folders = _app_data(user, environment)
    return any(map(root.is_relative_to, folders.values())) and not root.is_relative_to(folders["Local"] / "Packages")


def redirected_copies(root: Path, user: Path, environment: Mapping[str, str]) -> list[Path]:
    """The private folders that hold files which packaged apps meant to write into `root`."""
    folders = _app_data(user, environment)
    patterns = (
        f"*/LocalCache/{name}/{glob.escape(root.relative_to(folder).as_posix())}"
        for name, folder in folders.items()
        if root.is_relative_to(folder)
    )
    found = (copy for pattern in patterns for copy in (folders["Local"] / "Packages").glob(pattern))
    return sorted(copy for copy in found if any(path.is_file() for path in copy.rglob("*")))


def _app_data(user: Path, environment: Mapping[str, str]) -> dict[str, Path]:
    variables = {"Local": "LOCALAPPDATA", "Roaming": "APPDATA"}
    return {name: Path(environment.get(variable) or user / "AppData" / name) for name, variable in variables.items()}
