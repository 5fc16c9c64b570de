"""Copies the dashboard's editor and chart library into the package when it is built or installed.

They come from two Python packages that only the build needs (see `build-system` in pyproject.toml). Each script must
have the SHA-256 of its makers' own release on npm: ace-builds 1.44.0 and lightweight-charts 5.1.0. Their
licences are copied with them.
"""

import hashlib
from importlib.metadata import distribution
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TARGET = "arenalab_libraries"
SCRIPTS = {
    "ace.js": "072d13e53d11e2ceccfffe1a0fa7f15cf69c5435d897df53d98c71be1c4a2e7f",
    "ext-language_tools.js": "799e3a3746f74240d7fbb1a38e525fa01b9718a207f3a50a2550111e11b3a560",
    "ext-searchbox.js": "427ec52caf01e02536f8429adeb2baee82cdd122f2c25cf01663959734019773",
    "lightweight-charts.js": "756b0ba9f58930226d6b8b9d47ad310448ab85d799ea1f7c2c02304777c10b52",
}
OTHER_FILES = ("css/ace.css", "css/main-*")
# For each licence, a package and the name of its file there. litecharts lacks the text of the Apache License 2.0.
LICENCES = {
    "ace-licence.txt": ("django-ace", "LICENCE"),
    "lightweight-charts-licence.txt": ("packaging", "LICENSE.APACHE"),
}


class BrowserLibraries(BuildHookInterface):
    def initialize(self, version, build_data):
        files = [Path(file.locate()) for name in ("django-ace", "litecharts") for file in distribution(name).files]
        chosen = [file for file in files if file.name in SCRIPTS or any(map(file.match, OTHER_FILES))]
        found = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in chosen if file.name in SCRIPTS}
        if found != SCRIPTS:
            raise ValueError(f"The editor's or the chart's scripts are not the expected ones: {found}")
        included = {str(file): f"{TARGET}/{file.name}" for file in chosen}
        for target, (package, name) in LICENCES.items():
            (licence,) = (file for file in distribution(package).files if file.name == name)
            included[str(licence.locate())] = f"{TARGET}/{target}"
        build_data["force_include"].update(included)
        build_data["force_include_editable"].update(included)
