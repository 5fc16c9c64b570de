"""Writes the real output and pictures into docs/tutorial.md: `python -m tests.docs.refresh_tutorial`.

It works in a scratch folder. `--text-only` leaves the pictures alone, and then needs no Chromium.
"""

import contextlib
import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.docs.tutorial import PAGE, Reader
from tests.support.browser import QUIET


def screenshot(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1000, "height": 940})
        page.goto(report.as_uri())
        return page.screenshot()


def save_small(png, name):
    """A palette keeps a picture to a fraction of its size."""
    picture = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    picture.save(PAGE.parent / "images" / name, optimize=True)


def refresh(with_pictures):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, contextlib.chdir(scratch):
        reader = Reader(Path.cwd() / "home")
        os.environ["ARENALAB_HOME"] = str(reader.home)
        PAGE.write_text(reader.follow(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
        if with_pictures:
            save_small(reader.file("Picture").read_bytes(), "tutorial-chart.png")
            save_small(screenshot(reader.file("Report", 0)), "tutorial-report.png")


if __name__ == "__main__":
    refresh(with_pictures="--text-only" not in sys.argv)
