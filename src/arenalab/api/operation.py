"""The `@operation` decorator, which makes a typed method callable from every interface.

The method's signature is the schema of its arguments, and its docstring is its description. Every failure is raised as
a `LabError`.
"""

import functools
import inspect
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from arenalab.api.results import Result, fit_to_limit
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home
from arenalab.core.notices import counted

Method = TypeVar("Method", bound=Callable[..., Result])
Precheck = Callable[[Home, Mapping[str, Any]], None]
"""A check of the raw arguments before validation, which can raise a more specific error than validation would."""
Recorder = Callable[[Home, Mapping[str, Any], Any], None]
"""Keeps a call that has succeeded, from its validated arguments and its whole result."""
_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)


class _HasHome(Protocol):
    home: Home


@dataclass(frozen=True)
class Operation:
    """A method with what is needed to describe it, validate its arguments and run it.

    Three fields are hints for MCP clients, which may ask the user before a call: `reads_only` (it changes nothing),
    `online` (it uses the internet) and `repeatable` (a client may send it again unasked).
    """

    method: Callable[..., Result]
    reads_only: bool
    online: bool
    precheck: Precheck | None
    repeatable: bool = True
    record: Recorder | None = None

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        """The method's docstring on one line, as clients and `--help` show it."""
        return " ".join((self.method.__doc__ or "").split())

    @functools.cached_property
    def model(self) -> type[BaseModel]:
        """The pydantic model that validates the arguments."""
        _, *parameters = inspect.signature(self.method).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in parameters
        }
        return create_model(self.name, __config__=_CONFIG, **fields)

    def __call__(self, lab: _HasHome, arguments: Mapping[str, Any], shorten: bool = True) -> Result:
        """Validate the arguments, run the method, and `shorten` its result to the size limit."""
        try:
            if self.precheck:
                self.precheck(lab.home, arguments)
            checked = self._validate(arguments)
            result = self.method(lab, **checked)
            if self.record:
                self.record(lab.home, checked, result)
            return fit_to_limit(result, lab.home) if shorten else result
        except LabError:
            raise
        except OSError as error:
            message = f"A file could not be written or read: {error.strerror} ({error.filename or lab.home.root})."
            hint = "Free some disk space or check the folder's permissions, then try again. Nothing is lost."
            raise LabError(Code.HOME_UNWRITABLE, message, hint) from error
        except MemoryError as error:
            message = "There is not enough memory for this call."
            raise LabError(Code.REQUEST_TOO_LARGE, message, "Use fewer bars or a smaller grid.") from error
        except Exception as error:
            raise _internal_error(lab.home, self.name, error) from error

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a Python call, all by name."""
        names = list(self.model.model_fields)
        if len(positional) > len(names):
            message = f"{self.name} takes {counted(len(names), 'argument')} at most, and was given {len(positional):,}."
            raise LabError(Code.INVALID_ARGUMENT, message, self._argument_list())
        by_position = dict(zip(names, positional, strict=False))
        if repeated := [name for name in by_position if name in named]:
            message = f"{self.name} was given {repeated[0]} twice: once by position and once by name."
            raise LabError(Code.INVALID_ARGUMENT, message, f"Give it only once. {self._argument_list()}")
        return {**by_position, **named}

    def _argument_list(self) -> str:
        names = ", ".join(self.model.model_fields)
        return f"Its arguments, in order: {names}." if names else "It takes no arguments."

    def _validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        known = self.model.model_fields
        if unknown := [str(name) for name in arguments if name not in known]:
            message = f"{self.name} has no argument {quoted(unknown[0])}.{did_you_mean(unknown[0], known)}"
            raise LabError(Code.UNKNOWN_ARGUMENT, message, self._argument_list())
        given = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in arguments.items()
            if value is not None
        }
        try:
            return dict(self.model(**given))
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)[:5]
            problems = [f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}." for fault in faults]
            names = dict.fromkeys(str(fault["loc"][0]) for fault in faults)
            hint = " ".join(f"{name}: {known[name].description}" for name in names)
            raise LabError(Code.INVALID_ARGUMENT, " ".join(dict.fromkeys(problems)), hint) from None


def _internal_error(home: Home, name: str, error: Exception) -> LabError:
    """Log an unexpected exception, and return the error that tells the user where the log is."""
    logging.getLogger("arenalab").error("%s failed", name, exc_info=error)
    message = f"{name} failed because of a bug in arenalab ({type(error).__name__})."
    return LabError(Code.INTERNAL, message, f"The details for a bug report are in {home.log_error(name, error)}.")


def operation(
    reads_only: bool = False,
    online: bool = False,
    precheck: Precheck | None = None,
    repeatable: bool = True,
    record: Recorder | None = None,
) -> Callable[[Method], Method]:
    """Make a method an operation. It keeps its signature, and its arguments are validated on every call."""

    def decorate(method: Method) -> Method:
        definition = Operation(method, reads_only, online, precheck, repeatable, record)

        @functools.wraps(method)
        def checked(lab: _HasHome, /, *args: Any, **named: Any) -> Result:
            return definition(lab, definition.bind(args, named))

        vars(checked)["operation"] = definition
        return cast(Method, checked)

    return decorate


def operations(owner: type) -> dict[str, Operation]:
    """The operations that a class defines, by name and in order, without those that it inherits."""
    return {name: member.operation for name, member in vars(owner).items() if hasattr(member, "operation")}
