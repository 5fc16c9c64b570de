"""`arenalab doctor`: tries the home, the engine, the GPU and every client's entry for real."""

import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from arenalab.api.admin import Admin
from arenalab.api.lab import Lab
from arenalab.api.results import Result
from arenalab.api.tools.guide import SAMPLE
from arenalab.clients.config import Config
from arenalab.clients.known import CLIENTS, ClientName, Http, Machine, Stdio, switched_off
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.server import access

if TYPE_CHECKING:
    from arenalab.clients.probe import Probe

_Probes = dict[str, "Probe"]  # several clients often have the same command, which is started once


class Check(BaseModel, frozen=True):
    """`absent` is something optional that is not there, and no fault."""

    name: str
    status: Literal["ok", "absent", "failed"]
    message: str
    fix: str = ""


class Examined(Result, frozen=True):
    ok: bool
    checks: list[Check]


def examine(home: Home, machine: Machine, progress: Progress) -> Examined:
    checks = [_home(home), *_devices(home, progress)]
    probes: _Probes = {}
    for done, name in enumerate(CLIENTS):
        progress.step(done, len(CLIENTS), f"Checking {CLIENTS[name].title}")
        checks.append(_client(home, machine, name, probes))
    if failed := [check for check in checks if check.status == "failed"]:
        message = f"{len(failed)} of {len(checks)} checks failed: {', '.join(check.name for check in failed)}."
        raise LabError(Code.CHECK_FAILED, message, failed[0].fix, checks=[check.model_dump() for check in checks])
    return Examined(summary="Everything that is set up works.", ok=True, checks=checks, next=[])


def _home(home: Home) -> Check:
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home.root, buffering=0) as file:
            file.write(b"arenalab")
        Admin(home.root).audit()
    except OSError as error:
        fix = "Free some disk space, check the folder's permissions, or set ARENALAB_HOME to another folder."
        return Check(name="home", status="failed", message=f"{home.root} cannot be written: {error.strerror}.", fix=fix)
    except LabError as error:
        return Check(name="home", status="failed", message=error.message, fix=error.hint)
    return Check(name="home", status="ok", message=f"{home.root} can be written, and passes its audit.")


def _devices(home: Home, progress: Progress) -> Iterator[Check]:
    """A sweep on each device, in a scratch home so that nothing is counted. The compiled code goes to the real one."""
    try:
        Lab(home.root, progress=progress).warm_up()
    except Exception as error:
        message = f"The compiler does not load: {type(error).__name__}: {error}"
        yield Check(name="engine", status="failed", message=message[:400], fix="Install arenalab again.")
        return
    with tempfile.TemporaryDirectory(prefix="arenalab-doctor-", ignore_cleanup_errors=True) as scratch:
        for name, device in (("engine", "cpu"), ("gpu", "cuda")):
            try:
                swept = Lab(scratch, progress=progress).call("run_sandbox_sweep", {"script": SAMPLE, "device": device})
            except LabError as error:
                absent = error.code is Code.DEVICE_UNAVAILABLE
                yield Check(name=name, status="absent" if absent else "failed", message=error.message, fix=error.hint)
            else:
                yield Check(name=name, status="ok", message=f"{swept['variants']} variants ran on {swept['device']}.")


def _client(home: Home, machine: Machine, name: ClientName, probes: _Probes) -> Check:
    client, fix = CLIENTS[name], f"Run `arenalab connect {name}`."
    try:
        config = Config.find(client, machine)
    except LabError as error:
        return Check(name=name, status="failed", message=error.message, fix=error.hint.replace("CLIENT", name))
    if not config.entry:
        return Check(name=name, status="absent", message="It is not set up.", fix=fix)
    way = client.way(config.entry)
    if isinstance(way, Http):
        fix = f"Run `arenalab connect {name} --http`."
    if way is None or switched_off(config.entry):
        fault = "is switched off" if way else "names no command and no address"
        return Check(name=name, status="failed", message=f"Its entry in {config.path} {fault}.", fix=fix)
    if isinstance(way, Http) and not _is_local(way.url):
        return Check(name=name, status="failed", message=f"Its address {way.url} is not on this PC.", fix=fix)
    return _tried(home, name, way, fix, probes)


def _is_local(url: str) -> bool:
    try:
        return urlsplit(url).hostname in (access.HOST, "localhost")
    except ValueError:
        return False


def _tried(home: Home, name: str, way: Stdio | Http, fix: str, probes: _Probes) -> Check:
    from arenalab.clients.probe import probe

    found = probes[repr(way)] = probes.get(repr(way)) or probe(way)
    if not found.works:
        current = isinstance(way, Http) and way.url == access.mcp_url(home)
        fix = "Start `arenalab serve`, and leave it running." if found.down and current else fix
        return Check(name=name, status="failed", message=found.message, fix=fix)
    if isinstance(way, Stdio) and (own := way.environment.get("ARENALAB_HOME")) and Home.find(own) != home:
        message = f"{found.message} It uses another home, {own}."
        return Check(name=name, status="ok", message=message, fix=f"To use this one: {fix}")
    return Check(name=name, status="ok", message=found.message)
