"""A real browser for the tests: Chromium or Chrome on the PATH, else the one that Playwright installed."""

import re
import shutil

import pytest

from tests.support.needs import lacking

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ELSEWHERE = re.compile(r"^(?!(file|data|blob):|http://(127\.0\.0\.1|localhost)(:\d+)?/)")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import Error, sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=found, args=QUIET)
        except Error:
            lacking("no Chromium: run `playwright install chromium`")
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a console error, a dialog, or a request that leaves this PC."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []

    def route(request):
        faults.append(f"request to {request.request.url}")
        request.abort()

    context.route(ELSEWHERE, route)
    opened = context.new_page()
    opened.faults = faults
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    opened.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    yield opened
    context.close()
    assert not faults
