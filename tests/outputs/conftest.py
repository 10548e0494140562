"""A browser for the tests of offline pages."""

import glob
import shutil
from fnmatch import fnmatch

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browse():
    """Opens a file in Chromium. Any request, dialog or message in its console fails the module."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    events = []

    def logged(message):
        # Chromium's own remark on drawing without a GPU, which any WebGL canvas gets.
        if not (message.type == "warning" and "GPU stall due to ReadPixels" in message.text):
            events.append(message.text)

    def opened(path, webgl=True, leads_to=()):
        expected = [each.as_uri() for each in (path, *leads_to)]
        page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
        page.set_default_timeout(120_000)
        thumbnail = f"{glob.escape(path.parent.as_uri())}/*/thumbnail.jpg"
        page.on(
            "request", lambda sent: sent.url in expected or fnmatch(sent.url, thumbnail) or events.append(sent.url[:80])
        )
        page.on("console", logged)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda detail: events.append(detail))
        if not webgl:
            page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield opened
    assert [event for event in events if not str(event).startswith("data:")] == []
