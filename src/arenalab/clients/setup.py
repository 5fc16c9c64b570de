"""The operations that let clients in. They are commands only: no tool reads the token or changes a config."""

from typing import Annotated

from pydantic import Field

from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.clients import connect as connecting
from arenalab.clients import doctor
from arenalab.clients.known import ClientName, Machine
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.server import access


class TokenResult(Result, frozen=True):
    """`token` is the secret that was asked for, and `url` is where it is taken."""

    token: str
    url: str


class Setup:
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
            raise LabError(Code.INVALID_ARGUMENT, "The catalogue has no dashboard.", "Pass --link or --catalogue.")
        token = access.token(self.home, regenerate)
        summary = (
            "The old token is locked out; run `arenalab connect CLIENT --http` again for each client that had it."
            if regenerate
            else "Send this token as 'Authorization: Bearer TOKEN'."
        )
        if catalogue:
            token, url = access.derived(token, "catalogue"), access.mcp_url(self.home, "catalogue")
        elif link:
            token, url = access.derived(token, "link"), access.dashboard_link(self.home)
        else:
            url = access.mcp_url(self.home)
        return TokenResult(summary=summary, token=token, url=url, next=[])

    @operation()
    def connect(
        self,
        client: Annotated[ClientName, Field(description="The client to set up.")],
        http: Annotated[bool, Field(description="Reach a running `arenalab serve` instead of starting one.")] = False,
        print: Annotated[bool, Field(description="Only show the entry.")] = False,
    ) -> connecting.Connected:
        """Add arenalab to an AI client's config. The rest of the file stays as it is, and is backed up first."""
        return connecting.connect(self.home, Machine.here(), client, http, print)

    @operation(reads_only=True)
    def doctor(self) -> doctor.Examined:
        """Check the home, the engine and the GPU, and make a real call through each client's entry."""
        return doctor.examine(self.home, Machine.here(), self._progress)
