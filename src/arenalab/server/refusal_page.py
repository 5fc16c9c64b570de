"""The page that a browser gets in place of a JSON error, when a person opens an address that is refused."""

from html import escape

from starlette.responses import HTMLResponse

from arenalab.core.errors import Code

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
_TEXTS = {
    Code.UNAUTHORIZED: ("Sign in to arenalab", "This browser is not signed in, or its link has been replaced."),
    Code.WRONG_ORIGIN: ("Open arenalab from the address bar", "For your safety, no other page may open the dashboard."),
    Code.WRONG_HOST: ("Open arenalab by its own address", "The dashboard answers only at 127.0.0.1 and localhost."),
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.6 system-ui, sans-serif; }}
main {{ max-width: 32em; margin: 15vh auto 0; padding: 0 16px; }}
pre {{ padding: 12px 16px; border-radius: 8px; background: #8882; user-select: all; }}
</style>
<main><h1>{title}</h1><p>{cause}</p>
<ol><li>Run this in a terminal on this PC:<pre>arenalab token --link</pre></li>
<li>Paste the link that it prints into the address bar.</li></ol>
<p>Your work is safe. If you set ARENALAB_HOME for the server, set it in that terminal too.</p></main></html>"""


def refusal_page(status: int, code: Code, message: str) -> HTMLResponse:
    """What happened, and the way back in."""
    title, cause = _TEXTS.get(code, ("arenalab cannot answer", message))
    return HTMLResponse(_PAGE.format(title=title, cause=escape(cause)), status, {"Content-Security-Policy": _POLICY})
