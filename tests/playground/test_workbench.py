"""Creating, teaching, recalling and inspecting memories of one's own."""

import random

import pytest
from driver import GRID, LETTERS, letter_pairs, lit
from playwright.sync_api import expect


@pytest.mark.parametrize("model", ["bhm", "hopfield", "kosko", "willshaw", "modern"])
def test_each_model_from_creation_to_deletion(app, model):
    app.open("#new")
    app.field("Name").fill(" mine ")
    app.page.locator(f"[value={model}]").check()
    app.press("Create")
    app.press("Teach the letter A")
    expect(app.verdict).to_have_text("Learned A")
    assert app.api("GET", "/mine")["model"] == model

    app.press("Recall", "tab")
    app.field("Blank out").select_option("bottom")
    assert app.cells("Damaged cue", ".unknown") == {(row, column) for row in (5, 6) for column in range(7)}
    if model == "willshaw":
        # Its one pass leaves the cued side as it was.
        expect(app.field("Recalled x")).to_have_count(0)
    else:
        assert app.cells("Recalled x") == lit(LETTERS["A"])
    if model != "hopfield":
        assert app.cells("Recalled y") == lit(LETTERS["a"])
        app.press("y → x", "radio")
        assert app.cells("Damaged cue") == lit(LETTERS["a"])
        assert app.cells("Recalled x") == lit(LETTERS["A"])

    app.press("Noise curve", "tab")
    expect(app.page.get_by_role("img", name="restored it exactly: 100%")).to_be_visible()
    app.press("Weights", "tab")
    expect(app.page.locator("canvas")).to_have_count({"bhm": 2, "modern": 0}.get(model, 1))
    expect(app.page.get_by_role("alert")).to_have_count(0)

    app.press("Delete")
    app.press("Cancel")
    assert len(app.api("GET", "")["memories"]) == 1
    app.press("Delete")
    app.press("Delete")
    expect(app.page.get_by_text("More to try")).to_be_visible()
    assert app.api("GET", "")["memories"] == []


def test_hidden_features_are_switched_on_and_advised(app):
    app.open("#new")
    app.field("Name").fill("mine")
    app.page.get_by_label("Hidden features").check()
    app.press("Create")
    expect(app.page.get_by_text("2048 features")).to_be_visible()
    app.press("Teach the letter A")
    expect(app.verdict).to_have_text("Learned A")
    app.press("Weights", "tab")
    expect(app.page.get_by_text("49 rows by 2,048 columns")).to_have_count(2)

    opposite = [row.translate(str.maketrans("#.", ".#")) for row in LETTERS["A"]]
    app.open_new({"x": GRID, "y": GRID}, [{"x": opposite, "y": LETTERS["z"]}])
    app.press("Teach", "tab")
    app.press("Teach the letter A")
    expect(app.page.locator(".verdict")).to_contain_text('"features": 2048')


def test_a_stroke_is_taught_as_drawn(app):
    app.open_new({"x": {"shape": [3, 5]}})
    pad = app.field("Draw x").bounding_box()
    cell = pad["width"] / 5
    app.page.mouse.move(pad["x"] + cell / 2, pad["y"] + 1.5 * cell)
    app.page.mouse.down()
    app.page.mouse.move(pad["x"] + 3.5 * cell, pad["y"] + 1.5 * cell)
    app.page.mouse.up()
    app.field("Id").fill("line")
    app.press("Teach")
    expect(app.verdict).to_have_text("Learned line")
    assert app.api("GET", "/m/items/line")["x"] == ["####.", ".....", "....."]
    expect(app.field("Id")).to_be_empty()


@pytest.mark.parametrize(
    ("layer", "value"),
    [
        ({"shape": [2, 2]}, ["X ", "01"]),
        ({"shape": [2, 2]}, [[True, False], [False, True]]),
        ({"kind": "binary", "size": 4}, {"on": [0, 3]}),
        ({"kind": "binary", "shape": [4]}, [1, 0, 0, 1]),
        ({"kind": "real", "shape": [2, 2], "range": [0, 255]}, [[255, 0], [0, 127.5]]),
    ],
)
def test_every_notation_is_drawn_and_recalled(app, layer, value):
    app.open_new({"model": "modern", "x": layer}, [{"id": "it", "x": value}])
    expect(app.verdict).to_have_text("Recognised as it")
    assert app.cells("Draw x") == app.cells("Recalled x") == {(0, 0), (1, 1)}


def test_the_heat_map_shows_the_signs_of_the_weights(app):
    app.open_new({"model": "kosko", "x": 2, "y": 3}, [{"x": [1, -1], "y": [1, 1, -1]}])
    app.press("Weights", "tab")
    pixels = app.page.locator("canvas").evaluate("map => [...map.getContext('2d').getImageData(0, 0, 2, 3).data]")
    is_warm = [red > blue for red, blue in zip(pixels[::4], pixels[2::4], strict=True)]
    assert is_warm == [weight > 0 for row in app.api("GET", "/m/weights")["w"] for weight in row]


def test_a_record_and_an_embedding_keep_their_types(app):
    app.open_new({"x": {"kind": "record"}, "y": {"kind": "embedding", "size": 3}})
    app.field("Slot value").first.fill("12345678901234567891")
    app.press("Teach")
    expect(app.error_beside("Value of x")).to_contain_text("needs a name")
    app.field("Slot name").first.fill("__proto__")
    app.field("Slot name").last.fill("zip")
    app.field("Slot value").last.fill("01234")
    app.field("Value of y").fill("[0.5, -1\n2e1]")
    app.press("Teach")
    expect(app.items).to_contain_text("12345678901234567891")
    [item] = app.api("GET", "/m/items")["items"]
    assert (item["x"], item["y"]) == ({"__proto__": 12345678901234567891, "zip": "01234"}, [0.5, -1, 20])


@pytest.mark.parametrize(
    ("label", "text", "complaint"),
    [
        ("Name", "", "needs a name"),
        ("Name", "a/b c", "a/b c"),
        ("Name", "..", "cannot put"),
        ("Name", "taken", "taken"),
        ("Half-life", "-2", "must be above 0"),
        ("Half-life", "soon", "soon"),
        ("Size of y", "999 x 999", "the limit is"),
        ("delta", "0.7", "below 0.5"),
    ],
)
def test_an_error_appears_beside_its_field(app, label, text, complaint):
    app.api("PUT", "/taken", {"x": 3})
    app.open("#new")
    app.page.get_by_text("More settings").click()
    app.field("Name").fill("fine")
    app.field(label).fill(text)
    app.press("Create")
    expect(app.error_beside(label)).to_contain_text(complaint)
    expect(app.field(label)).to_have_attribute("aria-invalid", "true")
    expect(app.field(label)).to_have_value(text)


def test_a_refusal_keeps_the_drawing_and_drops_the_old_answer(app):
    app.open_new({"x": GRID, "y": GRID}, letter_pairs("AB"))
    app.page.get_by_text("Options").click()
    app.field("Least similarity").fill("7")
    expect(app.error_beside("Least similarity")).to_contain_text("from -1 to 1")
    expect(app.verdict).to_have_count(0)
    app.field("Least similarity").fill("")
    expect(app.verdict).to_have_text("Recognised as B")
    expect(app.page.get_by_role("alert")).to_have_count(0)

    app.press("Teach", "tab")
    app.field("Draw x").press("Space")
    for label, text, complaint in [("Id", "i" * 300, "256"), ("Payload", "{oops", "not valid JSON")]:
        app.field(label).fill(text)
        app.press("Teach")
        expect(app.error_beside(label)).to_contain_text(complaint)
    assert app.cells("Draw x") == {(0, 0)}


def test_emptying_and_a_missing_memory(app):
    app.open_new({"x": GRID, "y": GRID}, letter_pairs("AB"))
    app.press("Empty")
    app.press("Empty")
    expect(app.page.get_by_text("This memory is empty")).to_be_visible()
    expect(app.items).to_have_count(0)
    app.open("#/absent")
    expect(app.page.get_by_role("main")).to_contain_text("absent")


def test_many_items_come_a_page_at_a_time(app):
    pairs = [{"id": f"n{number}", "x": f"note {number}"} for number in range(3000)]
    app.open_new({"model": "modern", "x": {"kind": "text"}}, pairs)
    app.press("Older")
    expect(app.items.locator(".id")).to_have_text([f"n{number}" for number in range(2969, 2939, -1)])
    assert app.bars("strength") == [1] * 30
    app.press("Newer")
    expect(app.items.first).to_contain_text("n2999")


def test_the_largest_layer_costs_few_elements(app):
    patterns = [random.Random(seed).sample(range(128 * 128), 8000) for seed in range(20)]
    pairs = [{"id": f"p{number}", "x": {"on": on}} for number, on in enumerate(patterns)]
    app.open_new({"model": "modern", "x": {"shape": [128, 128]}}, pairs)
    app.field("Noise").fill("10")
    assert app.cells("Recalled x") == {divmod(unit, 128) for unit in patterns[-1]}
    assert app.page.locator("*").count() < 1000


def test_a_huge_matrix_is_not_fetched(app):
    app.open_new({"model": "hopfield", "x": 2000})
    app.press("Weights", "tab")
    expect(app.page.get_by_text("4,000,000 weights is too large")).to_be_visible()


def test_forgetting_says_which_other_items_it_cost(app):
    # One pattern alone gives fields of 7, so at this bias a needs the help of b.
    settings = {"model": "hopfield", "x": 8, "bias": [8] * 7 + [-2]}
    app.open_new(settings, [{"id": "a", "x": [1] * 8}, {"id": "b", "x": [1] * 7 + [-1]}])
    app.press("Forget b")
    app.press("Forget")
    expect(app.page.get_by_role("region", name="Items").get_by_role("status")).to_contain_text("unrecallable: a")
