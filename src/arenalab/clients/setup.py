"""The commands that give clients access. They are not MCP tools, so no AI can read the token or change a config."""

from typing import Annotated

from pydantic import Field

from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.clients.connect import Connected, connect
from arenalab.clients.doctor import Examined, run_checks
from arenalab.clients.known import ClientName, Machine
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.server import access


class TokenResult(Result, frozen=True):
    """The secret that was asked for, and the address at which it is accepted."""

    token: str
    url: str


class Setup:
    """The commands `token`, `connect` and `doctor`, for the home that `Home.find` gives."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.home, self._progress = Home.find(), progress or Progress()

    @operation()
    def token(
        self,
        regenerate: Annotated[bool, Field(description="Replace it, which locks every client and browser out.")] = False,
        link: Annotated[bool, Field(description="Print the dashboard's link instead.")] = False,
        catalogue: Annotated[bool, Field(description="Print a token that opens the catalogue only.")] = False,
    ) -> TokenResult:
        """Print the token of the HTTP server."""
        if link and catalogue:
            raise LabError(
                Code.INVALID_ARGUMENT, "The catalogue has no dashboard.", "Pass --link or --catalogue, but not both."
            )
        token = access.token(self.home, regenerate)
        summary = (
            "The old token has stopped working. Run `arenalab connect CLIENT --http` again for each client using it."
            if regenerate
            else "Send this token in the header 'Authorization: Bearer TOKEN'."
        )
        if catalogue:
            token, url = access.derived(token, "catalogue"), access.mcp_url(self.home, "catalogue")
        elif link:
            token, url = access.derived(access.user_secret(self.home), "link"), access.dashboard_link(self.home)
        else:
            url = access.mcp_url(self.home)
        return TokenResult(summary=summary, token=token, url=url, next=[])

    @operation()
    def connect(
        self,
        client: Annotated[ClientName, Field(description="The client to set up.")],
        http: Annotated[bool, Field(description="Reach a running `arenalab serve` instead of starting one.")] = False,
        print: Annotated[bool, Field(description="Only show the entry.")] = False,
    ) -> Connected:
        """Add arenalab to an AI client's config. The rest of the file stays as it is, and is backed up first."""
        return connect(self.home, Machine.here(), client, http, print)

    @operation(reads_only=True)
    def doctor(self) -> Examined:
        """Check the home, the engine and the GPU, and make a real call through each client's entry."""
        return run_checks(self.home, Machine.here(), self._progress)
