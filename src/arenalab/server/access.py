"""What a client needs to reach a home's HTTP server: its port, its token, and the secrets derived from the token."""

import hmac
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock

from arenalab.core.home import Home, replacing

HOST = "127.0.0.1"
MCP_PATH = "/mcp"
Kind = Literal["lab", "catalogue"]
_DEFAULT_PORTS: dict[Kind, int] = {"lab": 8417, "catalogue": 8418}
_TOKEN = re.compile(rb"[\w-]{32,256}")


def write_with_mode(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file in one step. Its permission bits are set before any content is written."""
    with replacing(path) as file:
        Path(file.name).chmod(mode)
        file.write(content)


def private_folder(home: Home) -> Path:
    """The folder of the token and ports. Its mode keeps other users out, on Windows from Python 3.11.10 and 3.12.4."""
    folder = home.root / "private"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _read_private(home: Home, name: str) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError):
        return (home.root / "private" / name).read_bytes().strip()
    return b""


def token(home: Home, regenerate: bool = False) -> str:
    """The home's token, created if there is none. It is read on every call, so a new one takes effect at once."""
    return _secret(home, "token", regenerate)


def user_secret(home: Home) -> str:
    """What the dashboard's link and cookie are derived from. No client is given it, and it changes with the token."""
    return token(home) + _secret(home, "user-key")


def _secret(home: Home, name: str, regenerate: bool = False) -> str:
    if regenerate or not _TOKEN.fullmatch(found := _read_private(home, name)):
        with FileLock(private_folder(home) / "token.lock"):
            if regenerate or not _TOKEN.fullmatch(found := _read_private(home, name)):
                found = secrets.token_hex(32).encode()
                write_with_mode(private_folder(home) / name, found)
    return found.decode()


def derived(token: str, purpose: Literal["link", "cookie", "catalogue"]) -> str:
    """A secret for one purpose. It does not reveal the token, and it changes when the token does."""
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()


def port(home: Home, kind: Kind = "lab") -> int:
    """The port on which this kind of server last listened, or else its default port."""
    found = _read_private(home, f"{kind}.port")
    return int(found) if re.fullmatch(rb"[1-9]\d{0,4}", found) and int(found) < 65536 else _DEFAULT_PORTS[kind]


def keep_port(home: Home, kind: Kind, number: int) -> None:
    """Store the port, so that the next start and clients' configs use it too."""
    if number != port(home, kind):
        write_with_mode(private_folder(home) / f"{kind}.port", str(number).encode())


def mcp_url(home: Home, kind: Kind = "lab") -> str:
    """The address of the MCP endpoint."""
    return f"http://{HOST}:{port(home, kind)}{MCP_PATH}"


def dashboard_link(home: Home) -> str:
    """The link that signs a browser in to the dashboard. It holds a secret."""
    return f"http://{HOST}:{port(home)}/?key={derived(user_secret(home), 'link')}"
