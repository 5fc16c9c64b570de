"""Turns a typed method into an operation: its signature is the schema, and whatever fails leaves as a `LabError`."""

import functools
import inspect
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from arenalab.api.results import Result, fitted
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home

Method = TypeVar("Method", bound=Callable[..., Result])
Guard = Callable[[Home, Mapping[str, Any]], None]
"""Sees the raw arguments first, to refuse some by a more telling name than `request.unknown_argument`."""
_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)


class _HasHome(Protocol):
    home: Home


@dataclass(frozen=True)
class Operation:
    """`reads_only` and `online` are hints for clients. No tool destroys anything, and each is safe to repeat."""

    method: Callable[..., Result]
    reads_only: bool
    online: bool
    guard: Guard | None

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        return " ".join((self.method.__doc__ or "").split())

    @functools.cached_property
    def model(self) -> type[BaseModel]:
        _, *given = inspect.signature(self.method).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in given
        }
        return create_model(self.name, __config__=_CONFIG, **fields)

    def __call__(self, lab: _HasHome, arguments: Mapping[str, Any]) -> Result:
        try:
            if self.guard:
                self.guard(lab.home, arguments)
            return fitted(self.method(lab, **self._checked(arguments)), lab.home)
        except LabError:
            raise
        except OSError as error:
            message = f"A file could not be written or read: {error.strerror} ({error.filename or lab.home.root})."
            hint = "Free some disk space, or check the folder's permissions, then send the call again. Nothing is lost."
            raise LabError(Code.HOME_UNWRITABLE, message, hint) from error
        except MemoryError as error:
            message = "This call needs more memory than there is."
            raise LabError(Code.REQUEST_TOO_LARGE, message, "Use fewer bars or a smaller grid.") from error
        except Exception as error:
            raise _bug(lab.home, self.name, error) from error

    def _checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        known = self.model.model_fields
        if unknown := [str(name) for name in arguments if name not in known]:
            message = f"{self.name} has no argument {quoted(unknown[0])}.{did_you_mean(unknown[0], known)}"
            raise LabError(Code.UNKNOWN_ARGUMENT, message, f"Its arguments: {', '.join(known) or 'none'}.")
        given = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in arguments.items()
            if value is not None
        }
        try:
            return dict(self.model(**given))
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)[:5]
            said = [f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}." for fault in faults]
            hint = " ".join(f"{name}: {known[name].description}" for name in {str(f["loc"][0]): 0 for f in faults})
            raise LabError(Code.INVALID_ARGUMENT, " ".join(dict.fromkeys(said)), hint) from None


def _bug(home: Home, name: str, error: Exception) -> LabError:
    logging.getLogger("arenalab").error("%s failed", name, exc_info=error)
    message = f"{name} hit a bug ({type(error).__name__})."
    return LabError(Code.INTERNAL, message, f"The trace is in {home.log_error(name, error)}.")


def operation(reads_only: bool = False, online: bool = False, guard: Guard | None = None) -> Callable[[Method], Method]:
    """Mark a method. It keeps its signature, and its arguments are checked from every door."""

    def mark(method: Method) -> Method:
        marked = Operation(method, reads_only, online, guard)
        names = list(inspect.signature(method).parameters)[1:]

        @functools.wraps(method)
        def checked(lab: _HasHome, /, *args: Any, **named: Any) -> Result:
            return marked(lab, {**dict(zip(names[: len(args)], args, strict=True)), **named})

        vars(checked)["operation"] = marked
        return cast(Method, checked)

    return mark


def operations(owner: type) -> dict[str, Operation]:
    """The operations that a class itself defines, in order."""
    return {name: member.operation for name, member in vars(owner).items() if hasattr(member, "operation")}
