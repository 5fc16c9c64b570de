"""The real command line, run so that it notes in the home how each tool call ended and what was loaded at exit."""

import atexit
import json
import sys

from arenalab import Lab, LabError
from arenalab.cli.main import main
from arenalab.core.home import Home


def note(**event):
    root = Home.find().root
    with root.with_name(f"{root.name}.record").open("a", encoding="utf-8") as file:
        file.write(json.dumps(event) + "\n")


def recorded(call):
    def run(lab, tool, arguments=None):
        try:
            result = call(lab, tool, arguments)
        except LabError as error:
            note(tool=tool, end=str(error.code))
            raise
        note(tool=tool, end="result")
        return result

    return run


if __name__ == "__main__":
    Lab.call = recorded(Lab.call)
    atexit.register(lambda: note(loaded=sorted({name.partition(".")[0] for name in list(sys.modules)})))
    main()
