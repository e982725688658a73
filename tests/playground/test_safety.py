"""Users' text stays text, and the key stays secret."""

import json
import os
import subprocess

import pytest
from driver import GRID, letter_pairs
from playwright.sync_api import expect

MARKUP = """<img src=x onerror="alert(1)"></b> it's $(echo a) `echo b` \\ /?#%2e 雪"""
TEXTS = {"x": {"kind": "text"}, "y": {"kind": "text"}}


def run(command, **variables):
    done = subprocess.run(["sh"], input=command, env=os.environ | variables, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def unlock(app, key):
    app.field("API key").fill(key)
    app.field("API key").press("Enter")


def test_the_policy_allows_only_the_servers_own_files(app):
    policy = app.page.request.get(app.url).headers["content-security-policy"]
    directives = dict(directive.split(maxsplit=1) for directive in policy.split(";"))
    assert directives.pop("require-trusted-types-for") == "'script'"
    assert directives["default-src"] == directives["frame-ancestors"] == directives["base-uri"] == "'none'"
    assert set(directives.values()) == {"'none'", "'self'"}


def test_markup_stays_text_in_the_page_the_shell_and_the_path(app):
    app.open_new(TEXTS)
    for label in ["Value of x", "Value of y", "Id"]:
        app.field(label).fill(MARKUP)
    app.field("Payload").fill(json.dumps({MARKUP: 2**64 - 1}))
    app.press("Teach")
    expect(app.verdict).to_have_text(f"Learned {MARKUP}")
    app.press("Recall", "tab")
    expect(app.verdict).to_have_text(f"Recognised as {MARKUP}")
    expect(app.field("Recalled y")).to_have_text(MARKUP)
    expect(app.page.locator(".verdict code")).to_contain_text("18446744073709551615")
    expect(app.items.locator(".id")).to_have_text(MARKUP)
    match = run(app.copied_command())["match"]
    assert (match["id"], match["similarity"], match["payload"]) == (MARKUP, 1, {MARKUP: 2**64 - 1})

    app.press(f"Forget {MARKUP}")
    expect(app.page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(app.page.locator("main img, dialog img")).to_have_count(0)
    app.press("Forget")
    expect(app.items).to_have_count(0)


def test_a_command_too_long_for_an_argument_still_runs(app):
    embedding = [1 / (unit + 3) for unit in range(8000)]
    app.open_new({"model": "modern", "x": {"kind": "embedding", "size": 8000}}, [{"id": "long", "x": embedding}])
    expect(app.verdict).to_be_visible()
    assert run(app.copied_command())["match"]["id"] == "long"


def test_an_id_of_dots_cannot_delete_the_memory(app):
    app.open_new(TEXTS, [{"id": "..", "x": "up", "y": "one"}])
    app.press("Forget ..")
    app.press("Forget")
    expect(app.page.get_by_role("alert")).to_contain_text("cannot put")
    assert app.api("GET", "/m")["items"] == 1


def test_the_key_is_asked_for_kept_and_never_shown(locked):
    locked.open()
    expect(locked.field("API key")).to_be_focused()
    locked.page.keyboard.press("Escape")
    unlock(locked, "wrong")
    expect(locked.error_beside("API key")).to_contain_text("not this server’s key")
    unlock(locked, " writer ")
    locked.press("Teach it the alphabet")
    expect(locked.verdict).to_have_text("Recognised as R")
    assert "writer" not in locked.page.content() + locked.page.url
    assert run(locked.copied_command(), RECENCY_API_KEY="writer")["match"]["id"] == "R"

    locked.page.reload()
    expect(locked.verdict).to_be_visible()
    locked.press("Forget key")
    expect(locked.field("API key")).to_be_visible()


@pytest.mark.parametrize("action", [["Teach the letter C"], ["Delete", "Delete"]])
def test_a_read_only_key_recalls_and_is_told_why_it_cannot_write(locked, action):
    locked.api("PUT", "/m", {"x": GRID, "y": GRID})
    locked.api("POST", "/m/train", {"pairs": letter_pairs("AB")})
    locked.open("#/m")
    unlock(locked, "reader")
    expect(locked.verdict).to_have_text("Recognised as B")
    locked.press("Teach", "tab")
    for name in action:
        locked.press(name)
    expect(locked.page.get_by_role("alert")).to_contain_text("--api-key")
