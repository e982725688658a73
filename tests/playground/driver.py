"""Uses the page by its labels and roles, as a person would, and checks it against the API."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

LETTERS = json.loads((Path(__file__).parents[2] / "data/letters.json").read_text())
GRID = {"shape": [7, 7]}
# Their buttons go on to describe them.
EXAMPLES = ["Watch it forget", "Roll downhill", "Forgive a typo", "Fill in a record"]


def letter_pairs(capitals):
    return [{"id": letter, "x": LETTERS[letter], "y": LETTERS[letter.lower()]} for letter in capitals]


def lit(rows, scale=1):
    """The row and column of each unit that is on."""
    side = range(len(rows) * scale)
    return {(row, column) for row in side for column in side if rows[row // scale][column // scale] == "#"}


class Playground:
    def __init__(self, page, url, key):
        self.page, self.url = page, url
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.verdict = page.locator(".verdict strong")
        self.items = page.locator(".items li")

    def api(self, method, path, body=None):
        data = None if body is None else json.dumps(body)
        reply = self.page.request.fetch(f"{self.url}/v1/memories{path}", method=method, data=data, headers=self.headers)
        assert reply.ok, reply.text()
        return reply.json() if reply.body() else None

    def open(self, address=""):
        self.page.goto(f"{self.url}/{address}")

    def open_new(self, settings, pairs=()):
        self.api("PUT", "/m", settings)
        if pairs:
            self.api("POST", "/m/train", {"pairs": pairs})
        self.open("#/m")
        expect(self.page.get_by_text(re.compile("items?, newest first"))).to_be_visible()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=name not in EXAMPLES).last.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def error_beside(self, label):
        return self.field(label).locator("..").get_by_role("alert")

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def cells(self, label, kinds=".on, .gained"):
        """The row and column of each cell of these kinds in a grid."""
        self.settle()
        outlines = self.field(label).locator(kinds).evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
        return {(int(y) // 20, int(x) // 20) for x, y in re.findall(r"M(\d+) (\d+)", "".join(outlines))}

    def bars(self, name):
        self.settle()
        meters = self.items.get_by_role("meter", name=name)
        return meters.evaluate_all("meters => meters.map(meter => Number(meter.ariaValueNow))")

    def copied_command(self):
        self.settle()
        self.press("Copy")
        expect(self.page.get_by_role("button", name="Copied")).to_be_visible()
        return self.page.evaluate("navigator.clipboard.readText()")

    def overflow(self):
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
