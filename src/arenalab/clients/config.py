"""Reads and edits a client's config file. Only arenalab's entry is changed, and the file is backed up first."""

import itertools
import os
import stat
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from arenalab.clients import jsonc
from arenalab.clients.known import NAME, Client, Machine
from arenalab.core.errors import Code, LabError
from arenalab.server.access import write_with_mode

_BOM = "\ufeff"


class _Change(NamedTuple):
    """One edit of a config file."""

    keys: tuple[str, ...]  # the path from the top-level table
    value: Any  # None removes the key


@dataclass(frozen=True)
class ConfigFile:
    """A config file as it was read: its bytes in `raw` (None if there is no file), and its parsed `data`."""

    path: Path
    section: str
    raw: bytes | None
    data: dict[str, Any]

    @classmethod
    def find(cls, client: Client, machine: Machine) -> "ConfigFile":
        """Read the client's config: the file that has the entry, or else the first that exists, or else the first."""
        found = [cls._read(path, client.section) for path in client.files(machine)]
        return min(found, key=lambda config: (not config.entry, config.raw is None))

    @classmethod
    def _read(cls, path: Path, section: str) -> "ConfigFile":
        try:
            raw = path.read_bytes()
            data = _parse(path, raw.decode("utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return cls(path, section, None, {})
        except OSError as error:
            raise _config_error(path, f"cannot be read ({error.strerror})") from None
        except UnicodeDecodeError:
            raise _config_error(path, "is not UTF-8 text") from None
        except (ValueError, RecursionError) as error:
            raise _config_error(path, f"cannot be parsed ({error})") from None
        if not (isinstance(data, dict) and isinstance(data.get(section, {}), dict)):
            raise _config_error(path, f"has no table of servers where {section} should be")
        return cls(path, section, raw, data)

    @property
    def entry(self) -> dict[str, Any]:
        """The entry for arenalab, which is empty if there is none."""
        found = self.data.get(self.section, {}).get(NAME)
        return found if isinstance(found, dict) else {}

    def save(self, entry: Mapping[str, Any], secret: bool) -> Path | None:
        """Write the entry, and return the backup's path. With `secret`, other users lose access to the file."""
        wanted = {**self.data, self.section: {**self.data.get(self.section, {}), NAME: entry}}
        old = (self.raw or b"").decode()
        text = self._rewritten(old.removeprefix(_BOM), wanted)
        try:
            return self._replace(((_BOM if old.startswith(_BOM) else "") + text).encode(), secret)
        except OSError as error:
            raise _config_error(self.path, f"cannot be written ({error.strerror})") from None

    def _rewritten(self, old: str, wanted: Mapping[str, Any]) -> str:
        """The edited text. It is parsed again, and used only if it gives exactly the `wanted` data."""
        for inline in (False, True):  # among dotted TOML keys, a table's header would capture the keys after it
            with suppress(ValueError, TOMLKitError):
                text = _edited(self.path, old, list(_changes((), self.data, wanted)), inline)
                if _parse(self.path, text) == wanted:
                    return text
        raise _config_error(self.path, "is laid out in a way that cannot be changed safely")

    def _replace(self, content: bytes, secret: bool) -> Path | None:
        target, backup, mode = self.path.resolve(), None, 0o600  # a link to a dotfiles folder stays a link
        if self.raw is not None:
            if not os.access(target, os.W_OK):
                raise _config_error(self.path, "is read-only")
            names = (self.path.with_name(f"{self.path.name}.{NAME}-{k}.bak") for k in itertools.count(1))
            backup = next(name for name in names if not name.exists())
            mode = stat.S_IMODE(target.stat().st_mode)
            write_with_mode(backup, self.raw, mode)
            if target.read_bytes() != self.raw:
                raise _config_error(self.path, "was being changed by another program")
        write_with_mode(target, content, mode & 0o700 if secret else mode)
        return backup


def snippet(path: Path, section: str, entry: Mapping[str, Any]) -> str:
    """The text of a config with only this entry. It is ASCII, so that no terminal's code page can garble a path."""
    text = _edited(path, "", [_Change((section,), {NAME: entry})])
    return "".join(char if char.isascii() else f"\\U{ord(char):08X}" for char in text)  # only TOML has any


def _config_error(path: Path, problem: str) -> LabError:
    hint = "Fix the file and run connect again, or add the entry yourself: `arenalab connect CLIENT --print` shows it."
    return LabError(Code.BAD_CONFIG, f"{path} {problem}, so it was not changed.", hint, file=str(path))


def _parse(path: Path, text: str) -> Any:
    return tomllib.loads(text) if path.suffix == ".toml" else jsonc.parse(text if text.strip() else "{}")


def _changes(path: tuple[str, ...], old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[_Change]:
    """The smallest edits that turn one table into another, so that comments inside the entry are kept too."""
    for key, value in new.items():
        if key in old and (old[key] is value or old[key] == value):
            continue
        if isinstance(old.get(key), dict) and isinstance(value, dict):
            yield from _changes((*path, key), old[key], value)
        else:
            yield _Change((*path, key), value)
    yield from (_Change((*path, key), None) for key in old if key not in new)


def _edited(path: Path, text: str, changes: list[_Change], inline: bool = False) -> str:
    if path.suffix == ".toml":
        return _edited_toml(text, changes, inline)
    text = text if text.strip() else "{}\n"
    for keys, value in changes:
        text = jsonc.remove(text, keys) if value is None else jsonc.put(text, keys, value)
    return text


def _edited_toml(text: str, changes: list[_Change], inline: bool) -> str:
    crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")
    document = tomlkit.parse(text.replace("\r\n", "\n") if crlf else text)
    for (*parents, key), value in changes:
        table: Any = document
        for parent in parents:
            table = table[parent]
        if value is None:
            del table[key]
        else:
            table[key] = _inline(value) if inline or isinstance(table, InlineTable) else value
    return document.as_string().replace("\n", "\r\n" if crlf else "\n")


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
