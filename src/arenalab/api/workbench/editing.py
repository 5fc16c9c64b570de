"""What the editor needs: the languages' words and examples, and a check of the text as it is typed."""

from typing import Literal

from pydantic import BaseModel

from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.api.tools import guide
from arenalab.api.workbench.words import Word, arena_words, pine_words
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.ir.rule import Param, Rule, Setting
from arenalab.languages.arena import examples
from arenalab.languages.choices import Choices
from arenalab.languages.pine import Input, InputType
from arenalab.languages.pine.source import EXAMPLE
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger.documents import key_of

_KINDS: dict[InputType, Literal["whole", "number", "switch", "time"]] = {
    InputType.INT: "whole",
    InputType.FLOAT: "number",
    InputType.BOOL: "switch",
    InputType.TIME: "time",
}


class Example(BaseModel, frozen=True):
    """A script that ships with the Lab."""

    name: str
    about: str
    script: str


class Languages(Result, frozen=True):
    """`words` has the words of each language, by its name. `sample` is the script of a new editor."""

    words: dict[str, list[Word]]
    sample: str
    syntax: str
    examples: list[Example]


class Control(BaseModel, frozen=True):
    """A param or a Pine input, as a form offers it. A `time` is in milliseconds since 1970.

    `idle` marks an input that changes no order at the defaults. `sweepable` marks one that may be given a range.
    """

    name: str
    title: str
    kind: Literal["whole", "number", "switch", "time", "text"]
    default: Setting
    low: float | None = None
    high: float | None = None
    step: float | None = None
    options: tuple[Setting, ...] = ()
    idle: bool = False
    sweepable: bool = False

    @classmethod
    def of_param(cls, param: Param) -> "Control":
        kind: Literal["whole", "number"] = "whole" if param.whole else "number"
        return cls(name=param.name, title=param.name, kind=kind, default=param.default, low=param.low, high=param.high)

    @classmethod
    def of_input(cls, found: Input) -> "Control":
        return cls(
            name=found.name,
            title=found.title.strip() or found.name,
            kind=_KINDS.get(found.type, "text"),
            default=found.default,
            low=found.minimum,
            high=found.maximum,
            step=found.step,
            options=found.options,
            idle=not found.reaches_order,
            sweepable=found.sweepable and found.reaches_order and found.type is not InputType.TIME,
        )


class Checked(guide.Validated, frozen=True):
    """A valid script, with its `settings` and the dataset that it names, if the home has it."""

    name: str
    settings: list[Control]
    dataset: str | None


class _Unstored(Context):
    """A context that stores no script and derives no dataset, since most of what is typed is never run."""

    def script_id(self, rule: Rule) -> str:
        return key_of("script", rule.text)

    def dataset(self, rule: Rule | None, name: str | None) -> Dataset:
        return datasets.find(self.ledger, name or _named_by(rule))


def _named_by(rule: Rule | None) -> str:
    return ":".join(filter(None, (rule.asset, rule.timeframe))) if rule and rule.asset else ""


def check(context: Context, script: str, choices: Choices) -> Checked:
    """Validate a script, and leave the ledger as it is."""
    unstored, rule = _Unstored(context.ledger, context.progress), context.variant(script, choices).rule
    valid = guide.validate(unstored, script, choices)
    known = rule.asset and not any(note.code == "script.unknown_asset" for note in valid.warnings)
    dataset = unstored.dataset(rule, None).id if known else None
    settings = [Control.of_param(param) for param in rule.params]
    if isinstance(rule, PineRule):
        settings = [Control.of_input(each) for each in rule.script.inputs if each.type is not InputType.COLOR]
    return Checked(**dict(valid), name=rule.name, settings=settings, dataset=dataset)


def languages() -> Languages:
    """Everything that does not depend on the text or the home."""
    listed = [
        Example(name=name.removeprefix(examples.PREFIX), about=about, script=examples.script_of(name))
        for name, about in examples.listing().items()
    ]
    return Languages(
        summary="The editor takes ArenaScript and Pine.",
        words={"arena": arena_words(), "pine": pine_words()},
        sample=guide.SAMPLE,
        syntax=guide.start_here(None).syntax,
        examples=[*listed, Example(name="pine", about="The shortest strategy in Pine.", script=EXAMPLE)],
        next=[],
    )
