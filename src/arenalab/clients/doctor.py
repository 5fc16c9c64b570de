"""`arenalab doctor`: checks the home, the engine, the GPU and every client's entry by really using them."""

import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from arenalab.api.admin import Admin
from arenalab.api.lab import Lab
from arenalab.api.results import Result
from arenalab.api.tools.guide import SAMPLE
from arenalab.clients.config import ConfigFile
from arenalab.clients.known import CLIENTS, ClientName, HttpTransport, Machine, StdioTransport, is_disabled
from arenalab.core.default_home import redirected_copies
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.server import access

if TYPE_CHECKING:
    from arenalab.clients.probe import ProbeResult

_Probes = dict[str, "ProbeResult"]  # by transport, so a command that several clients share runs once


class Check(BaseModel, frozen=True):
    """The outcome of one check. `absent` is for something optional that is not there, and is not a failure."""

    name: str
    status: Literal["ok", "absent", "failed"]
    message: str
    fix: str = ""


class Examined(Result, frozen=True):
    """The checks, when none of them failed."""

    ok: bool
    checks: list[Check]


def run_checks(home: Home, machine: Machine, progress: Progress) -> Examined:
    """Run every check. If any fails, raise a `LabError` that carries all of them."""
    checks = [_check_home(home), *check_for_second_home(home, machine), *_check_devices(home, progress)]
    probes: _Probes = {}
    for done, name in enumerate(CLIENTS):
        progress.step(done, len(CLIENTS), f"Checking {CLIENTS[name].title}")
        checks.append(_check_client(home, machine, name, probes))
    if failed := [check for check in checks if check.status == "failed"]:
        message = f"{len(failed)} of {len(checks)} checks failed: {', '.join(check.name for check in failed)}."
        raise LabError(Code.CHECK_FAILED, message, failed[0].fix, checks=[check.model_dump() for check in checks])
    return Examined(summary="Everything that is set up works.", ok=True, checks=checks, next=[])


def _check_home(home: Home) -> Check:
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home.root, buffering=0) as file:
            file.write(b"arenalab")
        Admin(home.root).audit()
    except OSError as error:
        fix = "Free some disk space, check the folder's permissions, or set ARENALAB_HOME to another folder."
        message = f"{home.root} cannot be written to: {error.strerror}."
        return Check(name="home", status="failed", message=message, fix=fix)
    except LabError as error:
        return Check(name="home", status="failed", message=error.message, fix=error.hint)
    return Check(name="home", status="ok", message=f"{home.root} can be written to, and its records pass the audit.")


def check_for_second_home(home: Home, machine: Machine) -> Iterator[Check]:
    """On Windows, look for files that a packaged client kept in its private copy of AppData in place of the home."""
    if machine.system != "win32":
        return
    usual, earlier = machine.user / ".arenalab", machine.folder("LOCALAPPDATA", "AppData", "Local") / "arenalab"
    roots = (home.root, earlier) if home.root == usual else (home.root,)
    copies = [copy for root in roots for copy in redirected_copies(root, machine.user, machine.environment)]
    if not copies:
        yield Check(name="one-home", status="ok", message="No client keeps a private copy of the home.")
        return
    message = (
        f"A packaged client has written to {copies[0]} in place of {home.root}. Attempts and openings that were "
        "counted in one may be missing from the other."
    )
    fix = (
        "Quit that client, and keep a copy of both folders. If both hold a ledger.sqlite, they cannot be merged: keep "
        "the one with your proofs, and declare the other's attempts in your next proof. If not, copy the private "
        f"folder's files into the home. Then delete the private folder, put the home at {usual}, and connect again."
    )
    yield Check(name="one-home", status="failed", message=message, fix=fix)


def _check_devices(home: Home, progress: Progress) -> Iterator[Check]:
    """Run a sweep on each device, in a scratch home so that no attempt counts."""
    try:
        Lab(home.root, progress=progress).warm_up()
    except Exception as error:
        message = f"The compiler does not load: {type(error).__name__}: {error}"
        yield Check(name="engine", status="failed", message=message[:400], fix="Reinstall arenalab.")
        return
    with tempfile.TemporaryDirectory(prefix="arenalab-doctor-", ignore_cleanup_errors=True) as scratch:
        for name, device in (("engine", "cpu"), ("gpu", "cuda")):
            try:
                swept = Lab(scratch, progress=progress).call("run_sandbox_sweep", {"script": SAMPLE, "device": device})
            except LabError as error:
                absent = error.code is Code.DEVICE_UNAVAILABLE
                yield Check(name=name, status="absent" if absent else "failed", message=error.message, fix=error.hint)
            else:
                message = f"A test sweep of {swept['variants']:,} variants ran on {swept['device']}."
                yield Check(name=name, status="ok", message=message)


def _check_client(home: Home, machine: Machine, name: ClientName, probes: _Probes) -> Check:
    client, fix = CLIENTS[name], f"Run `arenalab connect {name}`."
    try:
        config = ConfigFile.find(client, machine)
    except LabError as error:
        return Check(name=name, status="failed", message=error.message, fix=error.hint.replace("CLIENT", name))
    if not config.entry:
        return Check(name=name, status="absent", message="This client is not set up.", fix=fix)
    transport = client.transport(config.entry)
    if isinstance(transport, HttpTransport):
        fix = f"Run `arenalab connect {name} --http`."
    if transport is None or is_disabled(config.entry):
        problem = "is switched off" if transport else "names no command and no address"
        return Check(name=name, status="failed", message=f"The entry in {config.path} {problem}.", fix=fix)
    if isinstance(transport, HttpTransport) and not _is_local(transport.url):
        return Check(
            name=name, status="failed", message=f"The entry's address {transport.url} is not on this PC.", fix=fix
        )
    return _check_connection(home, name, transport, fix, probes)


def _is_local(url: str) -> bool:
    try:
        return urlsplit(url).hostname in (access.HOST, "localhost")
    except ValueError:
        return False


def _check_connection(
    home: Home, name: str, transport: StdioTransport | HttpTransport, fix: str, probes: _Probes
) -> Check:
    from arenalab.clients.probe import probe

    found = probes[repr(transport)] = probes.get(repr(transport)) or probe(transport)
    if not found.works:
        current = isinstance(transport, HttpTransport) and transport.url == access.mcp_url(home)
        fix = "Start `arenalab serve`, and leave it running." if found.down and current else fix
        return Check(name=name, status="failed", message=found.message, fix=fix)
    if (
        isinstance(transport, StdioTransport)
        and (own := transport.environment.get("ARENALAB_HOME"))
        and Home.find(own) != home
    ):
        message = f"{found.message} It uses another home, {own}."
        return Check(name=name, status="ok", message=message, fix=f"To use this home instead: {fix}")
    return Check(name=name, status="ok", message=found.message)
