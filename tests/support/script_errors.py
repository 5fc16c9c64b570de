import pytest

from arenalab.core.errors import LabError
from arenalab.ir.problems import EXAMPLE
from arenalab.languages.arena.parser import parse


@pytest.fixture
def refusal():
    """The error that a script gets."""

    def refuse(text):
        with pytest.raises(LabError) as caught:
            parse(text)
        error = caught.value
        assert (error.code, error.details["example"]) == (error.details["problems"][0]["code"], EXAMPLE)
        return error

    return refuse


@pytest.fixture
def problems(refusal):
    """Each problem of a script as `code line:column`."""

    def listed(text):
        found = refusal(text).details["problems"]
        return [f"{each['code'].removeprefix('script.')} {each['line']}:{each['column']}" for each in found]

    return listed
