"""The one error type with its codes, and the warnings that a result can carry."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any


class Code(StrEnum):
    """Every error code. Clients match on these, so none is ever renamed or removed."""

    INTERNAL = "internal.error"
    INVALID_ARGUMENT = "request.invalid_argument"
    UNKNOWN_ARGUMENT = "request.unknown_argument"
    REQUEST_TOO_LARGE = "request.too_large"
    NOT_FOUND = "request.not_found"
    CANCELLED = "request.cancelled"
    SYNTAX = "script.syntax"
    UNKNOWN_NAME = "script.unknown_name"
    TYPE = "script.type"
    FUTURE_REFERENCE = "script.future_reference"
    UNBOUND_PARAM = "script.unbound_param"
    UNSUPPORTED_SECTION = "script.unsupported_section"
    WRONG_LANGUAGE = "script.wrong_language"
    UNSUPPORTED = "script.unsupported"
    SCRIPT_TOO_LARGE = "script.too_large"
    OVER_BUDGET = "script.over_budget"
    RUN_FAILED = "script.run_failed"
    DATA_NOT_FOUND = "data.not_found"
    UNREADABLE = "data.unreadable"
    MISSING_COLUMN = "data.missing_column"
    AMBIGUOUS_DATES = "data.ambiguous_dates"
    BAD_BAR = "data.bad_bar"
    CONFLICT = "data.conflict"
    MIXED_TIMEFRAMES = "data.mixed_timeframes"
    SEVERAL_SYMBOLS = "data.several_symbols"
    TOO_SHORT = "data.too_short"
    FETCH_FAILED = "data.fetch_failed"
    PERIOD_SEALED = "seal.period_sealed"
    SWEEP_TOO_LARGE = "sweep.too_large"
    DEVICE_UNAVAILABLE = "sweep.device_unavailable"
    COSTS_TOO_LOW = "proof.costs_too_low"
    NOT_OPENED = "proof.not_opened"
    FINGERPRINT_MISMATCH = "export.fingerprint_mismatch"
    EXPORT_UNSUPPORTED = "export.unsupported"
    TEST_PERIOD_SEALED = "autoresearch.test_period_sealed"
    BAND_FIXED = "autoresearch.band_fixed"
    SESSION_CLOSED = "autoresearch.session_closed"
    HOME_NEWER = "home.newer_version"
    HOME_DAMAGED = "home.damaged"
    HOME_UNWRITABLE = "home.unwritable"
    HOME_BUSY = "home.busy"
    PORT_BUSY = "server.port_busy"
    UNAUTHORIZED = "server.unauthorized"
    WRONG_HOST = "server.wrong_host"
    WRONG_ORIGIN = "server.wrong_origin"
    BAD_CONFIG = "client.bad_config"
    CHECK_FAILED = "doctor.check_failed"


class LabError(Exception):
    """A refusal with a name: what went wrong (`message`) and what to do about it (`hint`)."""

    def __init__(self, code: Code, message: str, hint: str = "", **details: Any) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.hint}".rstrip()

    def to_json(self) -> dict[str, Any]:
        """The error as the JSON object that every interface sends."""
        return {"error": {"code": str(self.code), "message": self.message, "hint": self.hint, **self.details}}


class Interrupted(KeyboardInterrupt):
    """Ctrl+C during work that leaves something behind. `error` says what, and how to go on."""

    def __init__(self, error: LabError) -> None:
        super().__init__(str(error))
        self.error = error


@dataclass(frozen=True)
class Note:
    """A remark or a warning beside a result. Programs match on `code`; `message` is for people."""

    code: str
    message: str


def quoted(text: object, limit: int = 60) -> str:
    """A user's text as a message may show it: on one line, printable and short."""
    whole = str(text)
    shown = "".join(char if char.isprintable() else "?" for char in whole[:limit])
    return f"'{shown}...'" if len(whole) > limit else f"'{shown}'"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with a leading space that offers the closest choice, or nothing."""
    by_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:40].lower(), by_case, n=1)
    return f" Did you mean {quoted(by_case[close[0]])}?" if close else ""
