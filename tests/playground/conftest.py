"""A real Chromium on real servers. .ci/checks/50-playground starts them."""

import os
import shutil

import pytest
from driver import Playground
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def visit(browser, url, key=None):
    """Fails the test on any script error, policy violation or request to another host."""
    context = browser.new_context(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))

    def on_console(message):
        # Chromium logs each refusal by the API, and the tests cause those on purpose.
        if not ("status of 4" in message.text and message.location["url"].startswith(f"{url}/v1/")):
            faults.append(message.text)

    page.on("console", on_console)
    playground = Playground(page, url, key)
    yield playground
    page.close()
    for memory in playground.api("GET", "?limit=1000")["memories"]:
        playground.api("DELETE", f"/{memory['name']}")
    context.close()
    assert faults == []


@pytest.fixture
def app(browser):
    yield from visit(browser, os.environ["RECENCY_URL"])


@pytest.fixture
def locked(browser):
    yield from visit(browser, os.environ["RECENCY_LOCKED_URL"], "writer")
