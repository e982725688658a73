"""The page by keyboard, on a phone and in the dark."""

from playwright.sync_api import expect


def tab_to(app, target, key="Tab"):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        app.page.keyboard.press(key)
    raise AssertionError(f"{key} never reaches {target}")


def test_the_keyboard_alone_creates_draws_teaches_and_recalls(app):
    keyboard = app.page.keyboard
    app.open()
    tab_to(app, app.page.get_by_role("link", name="Start from nothing"))
    keyboard.press("Enter")
    tab_to(app, app.field("Name"))
    keyboard.type("keys\n")
    for label, keys in [("Draw x", "Space ArrowUp ArrowDown ArrowRight Space"), ("Draw y", "ArrowRight Space")]:
        tab_to(app, app.field(label))
        for key in keys.split():
            keyboard.press(key)
    tab_to(app, app.field("Id"))
    keyboard.type("dots\n")
    expect(app.verdict).to_have_text("Learned dots")

    tab_to(app, app.page.get_by_role("tab", name="Teach"), "Shift+Tab")
    keyboard.press("ArrowLeft")
    tab_to(app, app.field("Noise"))
    for _ in range(6):
        keyboard.press("ArrowRight")
    assert len(app.cells("Damaged cue") ^ {(0, 0), (1, 1)}) == 3
    assert app.cells("Recalled x") == {(0, 0), (1, 1)}
    assert app.cells("Recalled y") == {(0, 1)}
    expect(app.field("Noise")).to_be_focused()


def test_no_view_is_wider_than_a_small_phone(app):
    app.page.set_viewport_size({"width": 320, "height": 640})
    app.open_new({"x": {"kind": "text"}}, [{"id": "W" * 256, "x": "W" * 900, "payload": "W" * 900}])
    expect(app.verdict).to_be_visible()
    assert app.overflow() == 0
    for example in ["Watch it forget", "Roll downhill", "Fill in a record"]:
        app.press("Recency", "link")
        expect(app.page.get_by_text("More to try")).to_be_visible()
        assert app.overflow() == 0
        app.press(example)
        for tab in ["Recall", "Teach", "Weights", "Noise curve"]:
            app.press(tab, "tab")
            app.settle()
            assert app.overflow() == 0, (example, tab)
    app.press("New memory", "link")
    expect(app.field("Name")).to_be_visible()
    assert app.overflow() == 0


def test_the_colours_follow_the_system(app):
    app.open()
    for scheme in ["light", "dark"]:
        app.page.emulate_media(color_scheme=scheme)
        ink, paper = app.page.evaluate(
            "['color', 'backgroundColor'].map(name => +getComputedStyle(document.body)[name].match(/\\d+/))"
        )
        assert (paper - ink if scheme == "light" else ink - paper) > 180
