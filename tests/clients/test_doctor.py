import json
import os
import sys
from pathlib import Path

from arenalab import Lab
from arenalab.core.home import Home
from tests.support import mcp_servers as servers


def by_name(body):
    return {check["name"]: check for check in body["checks"]}


def edit(cli, client, **changes):
    """Connect a client whose config is JSON, then change its entry as time or a user might."""
    path = Path(cli.json("connect", client)["file"])
    config = json.loads(path.read_text("utf-8"))
    next(iter(config.values()))["arenalab"].update(changes)
    path.write_text(json.dumps(config), "utf-8")


def test_it_makes_real_calls_over_both_transports_and_counts_nothing(cli, home):
    edit(cli, "cursor", env={"ARENALAB_HOME": str(home), "NUMBA_CACHE_DIR": os.environ["NUMBA_CACHE_DIR"]})
    with servers.serving(home, "--port", "0"):
        cli.json("connect", "codex", "--http")
        checks = by_name(cli.json("doctor"))
        assert servers.endings(home, "list_sandbox_datasets") == ["result"]
        assert {name for name, check in checks.items() if check["status"] == "ok"} - {"gpu"} == {
            "home",
            "engine",
            "cursor",
            "codex",
        }
        assert checks["gpu"]["status"] in ("ok", "absent")
        assert checks["opencode"]["fix"] == "Run `arenalab connect opencode`."

        Path(cli.json("connect", "cursor")["file"]).unlink()
        cli("token", "--regenerate")
        stale = by_name(cli.error("doctor"))["codex"]
        assert "token" in stale["message"]
        assert "connect codex --http" in stale["fix"]
    assert "arenalab serve" in by_name(cli.error("doctor"))["codex"]["fix"]
    assert not any(dataset.attempts for dataset in Lab(home).list_sandbox_datasets().datasets)


def test_each_fault_is_named_with_its_fix(cli, home, user):
    edit(cli, "claude-code", command=str(user / "gone" / "python"))
    edit(cli, "claude-desktop", command=sys.executable, args=["-m", "no_such_module"])
    edit(cli, "cursor", args="mcp")
    edit(cli, "opencode", enabled=False)
    Path(cli.json("connect", "codex")["file"]).write_text("[broken", "utf-8")
    Lab(home).list_sandbox_datasets()
    next(Home(home).bars.iterdir()).write_bytes(b"damaged")

    ran = cli("doctor")
    error = cli.error("doctor")
    assert (ran.status, error["code"]) == (1, "doctor.check_failed")
    failed = {name: check for name, check in by_name(error).items() if check["status"] == "failed"}
    causes = {
        "home": "audit",
        "claude-code": "does not exist",
        "claude-desktop": "No module named no_such_module",
        "codex": "cannot be parsed",
        "cursor": "no command",
        "opencode": "switched off",
    }
    assert set(failed) == set(causes)
    for name, cause in causes.items():
        assert cause in failed[name]["message"]
        assert ("backup" if name == "home" else f"connect {name}") in failed[name]["fix"]
        assert failed[name]["fix"] in " ".join(ran.out.split())  # the terminal wraps long lines


def test_a_home_that_cannot_be_written_is_named(cli, home):
    home.write_bytes(b"a file")
    assert "ARENALAB_HOME" in by_name(cli.error("doctor"))["home"]["fix"]
