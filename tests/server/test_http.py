import json
import socket
import stat
import sys
from urllib.parse import urlsplit

import anyio
import httpx2
import pytest
from mcp.shared.exceptions import MCPError

from arenalab import Lab
from arenalab.core.home import Home
from arenalab.server import access
from tests.support import mcp_servers as servers
from tests.support.mcp_servers import SMALL, call

pytestmark = pytest.mark.anyio
ROUTES = [
    ("POST", "/mcp"),
    ("GET", "/mcp"),
    ("GET", "/"),
    ("GET", "/api/pulse"),
    ("POST", "/api/call/list_proofs"),
    ("GET", "/files/reports/x.html"),
    ("GET", "/nothing"),
]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with servers.serving(tmp_path_factory.mktemp("http") / "home", "--port", "0") as served:
        yield served


def browser(served):
    accept = {"Accept": "application/json, text/event-stream"}
    return httpx2.Client(base_url=served.origin, headers=accept, timeout=servers.PATIENCE, trust_env=False)


@pytest.fixture
def web(served):
    with browser(served) as web:
        yield web


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_next_alone_leads_to_a_pine_file(served, mode):
    async with served.client(mode) as client:
        servers.assert_walked(await servers.walk(client))


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_a_wrong_token_host_or_origin_is_refused_on_every_route(served, web, method, path):
    good, port = bearer(served.token), urlsplit(served.url).port
    lesser = [access.derived(served.token, purpose) for purpose in ("link", "cookie", "catalogue")]
    for headers in (
        {},
        {"Authorization": served.token},
        {"Authorization": "Bearer é".encode()},
        *map(bearer, ["x", served.token[:-1], *lesser]),
    ):
        assert refusal(web.request(method, path, headers=headers)) == (401, "server.unauthorized")
    for host in ("arenalab.invalid", f"arenalab.invalid:{port}", "127.0.0.1", f"127.0.0.1:{port + 1}"):
        assert refusal(web.request(method, path, headers={**good, "Host": host})) == (421, "server.wrong_host")
    for origin in ("https://arenalab.invalid", "null", f"http://127.0.0.1:{port + 1}", f"{served.origin}.invalid"):
        assert refusal(web.request(method, path, headers={**good, "Origin": origin})) == (403, "server.wrong_origin")
    own = {**good, "Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert web.request(method, path, headers=own).status_code not in (401, 403, 421, 500)


def test_the_link_gives_a_cookie_that_opens_the_dashboard_to_its_own_page_only(served, web):
    link = access.dashboard_link(Home(served.home))  # another test may have replaced the one that was printed
    assert served.token not in link
    assert refusal(web.get("/", params={"key": "wrong"})) == (401, "server.unauthorized")
    welcome = web.get(link)
    assert (welcome.status_code, welcome.headers["location"]) == (303, "/")
    assert {"httponly", "samesite=strict"} <= set(welcome.headers["set-cookie"].lower().split("; "))

    page = web.get("/", headers={"Origin": served.origin, "Sec-Fetch-Site": "same-origin"})
    assert (page.status_code, page.headers["x-frame-options"]) == (200, "SAMEORIGIN")
    other = f"http://127.0.0.1:{urlsplit(served.url).port + 1}"
    for headers in ({"Origin": other}, {"Sec-Fetch-Site": "same-site"}, {"Referer": f"{other}/"}):
        assert refusal(web.get("/", headers=headers)) == (403, "server.wrong_origin")
    for path in ("/mcp", "/mcp/", "/%6dcp"):
        assert refusal(web.post(path, json=LIST, headers={"Origin": served.origin})) == (401, "server.unauthorized")


def test_a_new_token_locks_out_the_old_token_link_and_cookie_at_once(served, web, cli, monkeypatch):
    monkeypatch.setenv("ARENALAB_HOME", str(served.home))
    old, link = cli("token").out.strip(), cli("token", "--link").out.strip()
    assert web.get(link, follow_redirects=True).status_code == 200
    assert web.post("/mcp", json=LIST, headers=bearer(old)).status_code == 200

    new = cli("token", "--regenerate").out
    assert new == cli("token").out == f"{served.token}\n"
    assert web.post("/mcp", json=LIST, headers=bearer(old)).status_code == 401
    assert web.get("/").status_code == web.get(link).status_code == 401
    assert web.post("/mcp", json=LIST, headers=bearer(new.strip())).status_code == 200


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_the_token_is_for_the_user_alone(cli, home):
    cli("token")
    assert stat.S_IMODE((home / "private").stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "private" / "token").stat().st_mode) == 0o600


def test_an_emptied_token_file_gives_a_new_token_and_never_an_empty_one(cli, home):
    old = cli.json("token")["token"]
    (home / "private" / "token").write_bytes(b"\n")
    new = cli.json("token")["token"]
    assert new != old
    assert len(new) == 64


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")
def test_it_listens_on_one_loopback_address_only(served):
    with socket.socket() as other:
        other.bind(("127.0.0.2", urlsplit(served.url).port))  # this would fail beside a server on every address
        assert other.getsockname()[0] == "127.0.0.2"


def test_bad_bodies_are_refused_and_the_server_lives_on(served, web):
    headers = {**bearer(served.token), "Content-Type": "application/json"}
    for body in (b"", b"{", b"\xff\xfe", b"[]", b"[" * 5000, b'{"method": "notifications/cancelled", "params": 3}'):
        assert web.post("/mcp", content=body, headers=headers).status_code == 400
    half = {"name": "validate_sandbox_strategy", "arguments": {"script": SMALL.replace("Small", "\ud800")}}
    answer = web.post("/mcp", content=json.dumps({**LIST, "method": "tools/call", "params": half}), headers=headers)
    assert answer.status_code < 500
    assert '"jsonrpc"' in answer.text
    assert "start_here" in web.post("/mcp", json=LIST, headers=headers).text


async def test_a_text_past_the_sdks_own_cap_is_refused_by_the_lab_by_name(served):
    async with served.client() as client:
        body = await call(client, "validate_sandbox_strategy", {"script": "x" * 5_000_000})
    assert body["error"]["code"] == "script.too_large"


async def test_twenty_clients_get_answers_while_one_of_them_sweeps(served):
    under_way, answers = anyio.Event(), []

    async def watch(progress, total, message):
        if message.startswith("Swept"):
            under_way.set()

    async def sweep():
        async with served.client() as client:
            await call(client, "run_sandbox_sweep", {"script": servers.HUGE}, progress_callback=watch)

    async def ask(n):
        async with served.client("auto" if n % 2 else "legacy") as client:
            answers.append(await call(client, "run_sandbox_backtest", {"script": SMALL, "params": {"n": n}}))

    async with anyio.create_task_group() as sweeping:
        sweeping.start_soon(sweep)
        await under_way.wait()
        async with anyio.create_task_group() as others:
            for n in range(5, 24):
                others.start_soon(ask, n)
        assert not servers.endings(served.home, "run_sandbox_sweep")
        sweeping.cancel_scope.cancel()
    assert sorted(answer["params"]["n"] for answer in answers) == list(range(5, 24))
    assert sorted(answer["attempts"]["total"] for answer in answers) == list(range(1, 20))


def test_the_port_and_the_link_outlive_a_restart_and_a_busy_port_is_named(cli, home):
    with servers.serving(home, "--port", "0") as first:
        error = cli.error("serve")
    assert (error["code"], error["port"]) == ("server.port_busy", urlsplit(first.url).port)
    assert "--port" in error["hint"]
    with servers.serving(home) as second, browser(second) as web:
        assert second == first
        assert web.get(first.dashboard).status_code == 303
    assert cli.error("serve", "--port", "70000")["code"] == "request.invalid_argument"


async def test_the_catalogue_serves_two_tools_and_no_local_path(cli, home, tmp_path):
    lab = Lab(home)
    proof = lab.prove_sandbox_script(lab.start_here().example, "PLANTED:1d")
    port, token = access.port(Home(home)), cli("token", "--catalogue").out.strip()
    with servers.serving(home, "--catalogue", "--port", "0") as served, browser(served) as web:
        assert (served.dashboard, access.port(Home(home))) == (None, port)
        assert web.post("/mcp", json=LIST).status_code == 401
        assert web.get("/", params={"key": access.derived(served.token, "link")}).status_code == 401
        assert web.get("/", headers=bearer(served.token)).status_code == 404
        async with served.client(token=token) as client:
            tools = (await client.list_tools()).tools
            listing = await call(client, "list_proofs")
            shown = await call(client, listing["next"][0]["tool"], listing["next"][0]["arguments"])
            none = await call(client, "list_proofs", {"verdict": "mirage"})
            with pytest.raises(MCPError) as unlisted:
                await call(client, "run_sandbox_backtest", {"script": SMALL})
            errors = [
                unlisted.value.data,
                await call(client, "get_proof", {"proof_id": "proof_0"}),
            ]
            Home(home).ledger.write_bytes(b"damaged" * 1000)
            errors.append(await call(client, "list_proofs"))
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {"list_proofs": True, "get_proof": True}
    assert (shown["proof_id"], shown["verdict"]) == (proof.proof_id, "survives")
    assert shown["next"] == none["next"] == []
    assert [body["error"]["code"] for body in errors] == ["request.not_found", "request.not_found", "home.damaged"]
    assert tmp_path.name not in json.dumps([listing, shown, errors])
