"""Chromium, for tests of pages. A test that uses it skips where there is none."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def chromium(*flags):
    """The Chromium on PATH, headless. Only one may be open in a thread at a time."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[*_QUIET, *flags])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, address, size=WIDE, **options):
    """A page at `address`, in a fresh profile made with Playwright's context `options`.

    The test fails if the page throws, breaks its content policy, opens an alert, or asks for
    anything from another place than its own.
    """
    faults = []

    def requested(request):
        place = urlsplit(request.url)
        if place.scheme not in ("data", "blob") and place[:2] != urlsplit(address)[:2]:
            faults.append(f"asked for {request.url}")

    def logged(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def opened(dialog):
        if dialog.type != "beforeunload":
            faults.append(f"opened a dialog: {dialog.message}")
        dialog.accept()

    with browser.new_context(viewport=size, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(f"threw {error}"))
        page.on("request", requested)
        page.on("console", logged)
        page.on("dialog", opened)
        page.goto(address)
        yield page
    assert not faults, faults


def overflows(page):
    """Whether the page is wider than its window."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
