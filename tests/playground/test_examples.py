"""The one-click examples do what the welcome says."""

from string import ascii_uppercase

import pytest
from driver import LETTERS, lit
from playwright.sync_api import expect


def test_one_click_mends_every_letter(app):
    app.open()
    app.press("Teach it the alphabet")
    expect(app.verdict).to_have_text("Recognised as R")
    for letter in ascii_uppercase:
        app.press(f"Use {letter} as the cue")
        expect(app.verdict).to_have_text(f"Recognised as {letter}")
        clean = lit(LETTERS[letter], scale=3)
        assert len(app.cells("Damaged cue") ^ clean) == 53
        assert app.cells("Recalled x") == clean
    # Other noise of the same size, as "New noise" gives.
    [point] = app.api("POST", "/alphabet/evaluate", {"flips": [53], "repeats": 26 * 100})["points"]
    assert point["matched"] == 1
    assert point["exact"] >= 0.999


def test_the_recall_plays_from_the_cue_to_the_letter(app):
    app.page.emulate_media(reduced_motion="no-preference")
    app.page.clock.install(time=0)
    app.open()
    app.page.clock.pause_at(3600)
    app.press("Teach it the alphabet")
    expect(app.verdict).to_be_visible()
    assert app.cells("Recalled x") == app.cells("Damaged cue")
    app.page.clock.run_for(5000)
    assert app.cells("Recalled x") == lit(LETTERS["R"], scale=3)


def test_an_example_never_touches_a_memory_in_use(app):
    app.api("PUT", "/alphabet", {"x": 3})
    app.api("PUT", "/alphabet-2", {"x": {"shape": [21, 21]}})
    app.api("POST", "/alphabet-2/train", {"pairs": [{"id": "A", "x": {"on": [1]}}]})
    before = app.api("GET", "")["memories"]
    app.open()
    for _ in range(2):
        app.press("Teach it the alphabet")
        expect(app.page.get_by_role("heading", level=1)).to_have_text("alphabet-3")
        app.press("Recency", "link")
    assert app.api("GET", "")["memories"][:-1] == before


def test_items_fade_as_others_are_taught(app):
    app.open()
    app.press("Watch it forget")
    for letter in "IJKLMN":
        app.press(f"Teach the letter {letter}")
        expect(app.items.first).to_contain_text(letter)
    assert app.bars("retention") == pytest.approx([0.5 ** (age / 3) for age in range(app.items.count())], abs=1e-6)
    expect(app.field("Forget A")).to_have_count(0)
    ranked = app.api("POST", "/short-term/recall", {"x": LETTERS["N"], "top_k": 26})["candidates"]
    newest_first = sorted(ranked, key=lambda item: -item["retention"])
    assert app.bars("strength") == pytest.approx([max(0, item["strength"]) for item in newest_first], abs=1e-6)

    app.field("Idle trials").fill("3")
    app.press("Let time pass")
    assert app.bars("retention")[0] == pytest.approx(0.5)


def test_the_trace_steps_down_in_energy(app):
    app.open()
    app.press("Roll downhill")
    expect(app.verdict).to_have_text("Settled on S")
    step, energies = app.field("Step"), []
    step.press("Home")
    assert app.cells("Recalled x") == app.cells("Damaged cue")
    for _ in range(int(step.get_attribute("max"))):
        step.press("ArrowRight")
        energies.append(float(step.get_attribute("aria-valuetext").split("energy ")[1]))
    assert energies == sorted(energies, reverse=True)
    assert energies[0] > energies[-1]
    assert app.cells("Recalled x") == lit(LETTERS["S"], scale=2)
    expect(app.page.get_by_role("img", name="Energy at each step")).to_be_visible()


def test_text_forgives_a_typo_both_ways_and_admits_ignorance(app):
    app.open()
    app.press("Forgive a typo")
    expect(app.field("Recalled y")).to_have_text("Canberra")
    expect(app.page.locator(".candidates tbody .id").nth(1)).to_have_text("Austria")
    app.field("Cue x").fill("Portugal")
    expect(app.verdict).to_have_text("Not recognised")
    expect(app.field("Recalled y")).to_be_empty()
    app.press("y → x", "radio")
    app.field("Cue y").fill("welington")
    expect(app.field("Recalled x")).to_have_text("New Zealand")


def test_a_record_is_completed_by_the_most_recent_that_fits(app):
    app.open()
    app.press("Fill in a record")
    expect(app.field("Recalled x")).to_contain_text("planet: Saturn")
    expect(app.page.locator(".candidates .tag")).to_have_text(["match", "accepted", *["rejected"] * 3])
    app.field("Value of kind").fill("")
    app.field("Value of rings").fill("false")
    expect(app.verdict).to_have_text("Recognised as Mars")
