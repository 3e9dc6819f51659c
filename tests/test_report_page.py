"""The report page, in headless Chromium."""

import re
import shutil

import numpy as np
import pytest
from report_plays import (
    MARKUP_TEXT,
    STATE_HASH,
    make_frame,
    make_observation,
    write_notes_recording,
    write_recording,
    write_two_level_recording,
)

from arc_explorer import RGB, UP, Action, JustExplore, M0r0, Recorder, Report, play_game

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome")
READ_CELLS_SCRIPT = """(canvas, side) => {
    const { width } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, width);
    const getCentre = (index) => Math.floor(((index + 0.5) * width) / side);
    return Array.from({ length: side * side }, (_, i) => {
        const offset = 4 * (getCentre(Math.floor(i / side)) * width + getCentre(i % side));
        return data.slice(offset, offset + 4).join();
    }).join();
}"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a recording's page, which must log no error and request no other file."""
    page, errors = browser.new_page(viewport={"width": 1360, "height": 2000}), []
    path = tmp_path / "page.html"
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or errors.append(request.url))

    def open_report(recording):
        Report(recording).save_page(path)
        page.goto(path.as_uri())
        return wait_for_step(page, 0)

    yield open_report
    page.close()
    assert errors == []


@pytest.fixture
def page(open_report, tmp_path):
    return open_report(write_two_level_recording(tmp_path / "<b>play & $name.gz"))


def wait_for_step(page, step):
    page.locator(f"body[data-step='{step}']").wait_for(state="attached")
    return page


def seek_to_step(page, step):
    page.locator("#scrubber").fill(str(step))
    return wait_for_step(page, step)


def read_cells(page, selector, side=64, channel_count=3):
    """Return the canvas colour at the centre of each cell."""
    text = page.locator(selector).evaluate(READ_CELLS_SCRIPT, side)
    return np.array(text.split(","), int).reshape(side, side, 4)[..., :channel_count]


def disable_overlays(page):
    page.evaluate("document.querySelectorAll('#overlays :checked').forEach((box) => box.click())")
    return page


def hover_cell(page, selector, x, y):
    cell_size = page.locator(selector).bounding_box()["width"] / 64
    page.locator(selector).hover(position={"x": (x + 0.5) * cell_size, "y": (y + 0.5) * cell_size})


def test_frames_use_official_palette(page):
    seek_to_step(disable_overlays(page), 1)
    assert np.array_equal(read_cells(page, "#before"), RGB[make_frame(12, 1)])
    assert np.array_equal(read_cells(page, "#after"), RGB[make_frame(8, 2)])
    assert tuple(RGB[9]) == (0x1E, 0x93, 0xFF)


def test_keys_navigate_and_last_step_has_no_blank_panel(page):
    keys = ["ArrowRight", "]", "[", "End", "ArrowLeft", "Home", "j", "Shift+ArrowLeft", "Space"]
    for key, expected_step in zip(keys, [1, 7, 0, 8, 7, 0, 6, 0, 8], strict=True):
        page.keyboard.press(key)
        wait_for_step(page, expected_step)
    expect(page.locator("#action")).to_have_text("Step 8: end of the recording")
    expect(page.locator("#level-title")).to_have_text("Level 2")
    expect(page.locator(".panels canvas:visible")).to_have_count(1)
    expect(page.locator("#end-summary")).to_contain_text("1 of 2 levels won")


def test_keys_work_after_step_input_and_menus(page):
    page.locator("#step-input").fill("3")
    page.keyboard.press("Enter")
    wait_for_step(page, 3).keyboard.press("ArrowRight")
    wait_for_step(page, 4).locator("#step-input").press("ArrowUp")
    wait_for_step(page, 5).keyboard.press("ArrowLeft")
    wait_for_step(page, 4).locator("#jump-target").focus()
    page.locator("#jump-target").select_option("no effect")
    page.keyboard.press("j")
    wait_for_step(page, 7).keyboard.press("ArrowLeft")
    expect(wait_for_step(page, 6).locator("#jump-target")).to_have_value("no effect")


def test_jumps_pause_playback(open_report, tmp_path):
    page = open_report(write_notes_recording(tmp_path / "long.gz", [None] * 400))
    for jump in (
        lambda: page.keyboard.press("j"),
        lambda: page.keyboard.press("["),
        page.locator("#next").click,
        page.locator("#strip").click,
        page.locator("tbody tr").click,
    ):
        page.locator("#play").click()
        expect(page.locator("#play")).to_have_text("Pause")
        jump()
        assert page.locator("#play").text_content() == "Play"


def test_address_links_to_step(page):
    expect(seek_to_step(page, 5).locator("#step-link")).to_have_attribute("href", "#step=5")
    expect(page).to_have_url(re.compile("#step=5$"))
    page.reload()
    wait_for_step(page, 5).evaluate("location.hash = 'step=999'")
    wait_for_step(page, 8).evaluate("location.hash = 'step=text'")
    wait_for_step(page, 0)


def test_each_overlay_toggles_by_key(page):
    disable_overlays(page)
    for key, step, selector in [
        *((key, 2, "#before") for key in "mstc"),
        ("d", 1, "#after"),
        ("e", 1, "#predicted"),
        ("o", 0, "#before"),
    ]:
        images = []
        seek_to_step(page, step)
        for _ in range(2):
            page.evaluate("delete document.body.dataset.step")
            page.keyboard.press(key)
            wait_for_step(page, step)
            images.append(page.locator(selector).evaluate("canvas => canvas.toDataURL()"))
        assert images[0] != images[1], key


def test_legends_explain_overlays_and_mark_empty_ones(page):
    entry_counts = {"colour": 16, "tier": 5, "outcome": 5, "graph": 6, "chart": 2}
    for name, entry_count in entry_counts.items():
        expect(page.locator(f"#{name}-legend .swatch:visible")).to_have_count(entry_count)
    expect(page.locator("#overlays .muted:not(:empty)")).to_have_count(7)
    expect(page.locator("#click-status")).to_have_text("none at this step")
    expect(seek_to_step(page, 2).locator("#click-status")).to_be_empty()


def test_click_marker_leaves_target_visible(page):
    seek_to_step(page, 2)
    assert (read_cells(page, "#before")[40:44, 40:44] == RGB[8]).all()
    expect(page.locator("#action")).to_contain_text("at (41, 42), colour 8")


def test_mask_covers_status_bar_and_pixel_readout_follows_step(page):
    seek_to_step(page, 5)
    is_covered = (read_cells(page, "#before") != RGB[make_frame(8)]).any(axis=2)
    assert is_covered[63].all() and not is_covered[:62].any()
    hover_cell(page, "#after", 0, 63)
    expect(page.locator("#pixel")).to_have_text("(0, 63): colour 3, masked")
    hover_cell(page, "#before", 9, 21)
    expect(page.locator("#pixel")).to_have_text("(9, 21): colour 9, tier 0")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#pixel")).to_have_text("(9, 21): colour 0, tier 3")


def test_captions_account_for_masked_pixels(page):
    caption = page.locator("#predicted-caption")
    expect(caption).to_have_text("Predicted: correct, ignoring a difference in 1 masked pixel")
    expect(page.locator("#after-caption")).to_contain_text("33 pixels changed, 1 masked")
    seek_to_step(page, 1)
    expect(caption).to_contain_text("Predicted: wrong in 32 pixels")
    seek_to_step(page, 2)
    expect(caption).to_have_text("No prediction")
    expect(page.locator("#outcome")).to_have_text("no effect")
    expect(page.locator("#after-caption")).to_contain_text("1 pixel changed, all masked")


def test_caption_explains_no_effect_under_later_mask(open_report, tmp_path):
    moved = make_observation(make_frame(12))
    steps = [(Action(UP, notes={"mask": mask}), moved) for mask in ([], [[0, 20, 64, 4]])]
    page = open_report(write_recording(tmp_path / "p.gz", make_observation(make_frame(8)), steps))
    expect(page.locator("#after-caption")).to_contain_text("all masked by the end of this level")
    expect(page.locator("#objects-status")).to_have_text("not noted by this agent")


def test_recording_text_stays_text(page):
    for selector in (
        "#reason",
        "#rules li:last-child",
        "#custom-notes dd",
        "#rule-pictures figcaption",
    ):
        assert page.locator(selector).text_content() == MARKUP_TEXT
    assert page.locator("#objects li").text_content().startswith(MARKUP_TEXT)
    expect(page.locator("#recording-name")).to_have_text("<b>play & $name.gz")
    assert page.locator("img").count() == 0
    assert page.title() == "tiny-1 report"


def test_notes_persist_and_show_their_age(page):
    expect(page.locator("#goals-age")).to_have_text("noted at this step")
    seek_to_step(page, 1)
    expect(page.locator("#goals li")).to_have_text(["blue reaches red", "no red is left"])
    expect(page.locator("#objects li")).to_have_count(0)
    seek_to_step(page, 3)
    expect(page.locator("#goals li")).to_have_text(["red"])
    expect(page.locator("#rules-age")).to_have_text("noted 3 actions ago")
    expect(page.locator("#custom-notes dt").last).to_have_text("search noted 1 action ago")
    expect(page.locator("#custom-notes dd").last).to_have_text(f'{{"hash": {STATE_HASH}}}')
    seek_to_step(page, 7)
    expect(page.locator("#goals-age")).to_have_text(
        "noted 5 actions ago, in level 1; may be outdated"
    )
    page.locator("#goals-age a").click()
    wait_for_step(page, 2)


def test_page_shows_invalid_and_numerous_custom_notes(open_report, tmp_path):
    notes = {"goals": "a string", "__proto__": None} | {f"key{i}": i for i in range(40)}
    page = open_report(write_notes_recording(tmp_path / "p.gz", [notes, *[None] * 300]))
    expect(page.locator("#warnings")).to_contain_text('step 0: the note "goals"')
    expect(page.locator("#custom-notes dd")).to_have_text(
        ["a string", "null", *map(str, range(40))]
    )
    expect(seek_to_step(page, 300).locator(".stale").first).to_contain_text("300 actions ago")


def test_rule_pictures_render_until_level_ends(page):
    seek_to_step(page, 6)
    before, after = (
        read_cells(page, f"#rule-pictures canvas >> nth={index}", 2, 4).tolist() for index in (0, 1)
    )
    blue, white, yellow, green = ([*RGB[colour], 255] for colour in (9, 0, 11, 14))
    transparent = [0, 0, 0, 0]
    assert before == [[blue, transparent], [white, yellow]]
    assert after == [[transparent, blue], [white, green]]
    expect(page.locator("#rule-pictures-age")).to_have_text("noted 6 actions ago")
    expect(seek_to_step(page, 7).locator("#rule-pictures figure")).to_have_count(0)


def test_level_table_counts_outcomes(page):
    cells = page.locator("tbody tr").first.locator("td").all_text_contents()
    assert cells[:3] + cells[5:12] == ["1", "won", "7", *"212112", "1 of 2"]
    page.locator("tbody tr").nth(1).click()
    expect(wait_for_step(page, 7).locator("#diagnosis")).to_contain_text("found no new state")


def test_chart_shows_both_series_where_they_are_equal(page):
    script = """(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const counts = {};
        for (const pixel of new Uint32Array(data.buffer)) counts[pixel] = (counts[pixel] ?? 0) + 1;
        return [counts[0xffffa84a], counts[0xff00b0ff]];
    }"""
    assert min(seek_to_step(page, 7).locator("#chart").evaluate(script)) > 100


def test_graph_node_can_be_selected_and_deselected(page):
    graph, caption = page.locator("#graph"), page.locator("#node-caption")
    bounds = graph.bounding_box()
    position = {"x": bounds["width"] * 0.75 - 6, "y": bounds["height"] / 2}
    for deselect in (
        lambda: graph.click(position=position),
        lambda: graph.click(position={"x": 5, "y": 5}),
        lambda: page.keyboard.press("Escape"),
        page.locator("#deselect").click,
    ):
        graph.click(position=position)
        expect(caption).to_contain_text("State 1: first seen at step 1")
        deselect()
        expect(caption).to_contain_text("State 0")
        expect(page.locator("#selected-node")).to_be_hidden()
    graph.click(position=position)
    expect(caption).to_contain_text("State 1")
    assert np.array_equal(read_cells(page, "#node"), RGB[make_frame(12, 1)])
    page.locator("#first-visit").click()
    wait_for_step(page, 1)


def test_animation_plays_in_actual_panel(page):
    expect(seek_to_step(page, 2).locator("#animate")).to_have_text("Play 4 frames")
    red_values = page.evaluate(
        """async () => {
            const values = [], canvas = document.getElementById("after");
            const readRed = () => canvas.getContext("2d").getImageData(3, 3, 1, 1).data[0];
            new MutationObserver(() => values.push(readRed()))
                .observe(canvas, { attributeFilter: ["width"] });
            await document.getElementById("animate").onclick();
            return values;
        }"""
    )
    assert red_values == [RGB[colour][0] for colour in (1, 2, 14, 0)]


def test_frames_of_mixed_sizes_decode_across_chunks(open_report, tmp_path):
    frames = list(np.random.default_rng(0).integers(0, 16, (300, 8, 8), dtype=np.uint8))
    frames.append((np.indices((64, 64)).sum(axis=0) % 2).astype(np.uint8))
    steps = [(Action(UP), make_observation(frame)) for frame in frames[1:]]
    recording = write_recording(tmp_path / "noise.gz", make_observation(frames[0]), steps)
    page = disable_overlays(open_report(recording))
    for step in (300, 299, 255, 256):
        cells = read_cells(seek_to_step(page, step), "#before", len(frames[step]))
        assert np.array_equal(cells, RGB[frames[step]])
    expect(page.locator("#notes")).to_be_hidden()


def test_recording_without_actions_has_page(open_report, tmp_path):
    page = open_report(write_notes_recording(tmp_path / "empty.gz", []))
    expect(page.locator("#totals")).to_have_text("0 of 2 levels won in 0 actions")


def test_page_of_real_play_is_small_and_matches_action_counts(open_report, tmp_path):
    game = M0r0()
    with Recorder(tmp_path / "play.gz", game.info.game_id) as recorder:
        result = play_game(game, JustExplore(0), max_actions=2000, recorder=recorder)
    page = open_report(recorder.path)
    assert (tmp_path / "page.html").stat().st_size < 500_000
    expected_counts = [*result.level_actions, 2000 - sum(result.level_actions)]
    expect(page.locator("tbody td:nth-child(3)")).to_have_text([f"{n:,}" for n in expected_counts])
    expect(page.locator("tbody td:nth-child(4)").first).to_have_text(
        str(game.info.baseline_actions[0])
    )


def test_link_to_a_step_survives_a_pending_address_update(page):
    page.evaluate("location.hash = '#step=2'; history.replaceState(null, '', '#step=0')")
    wait_for_step(page, 2)
    assert page.locator("#scrubber").input_value() == "2"
