"""The viewer, in Chromium."""

from pathlib import Path

from pytest import approx

from benchmarks.viewer import READY_SELECTOR
from hbot.game.tables.definitions import read_definitions
from hbot.replay.format import Player, load_replay
from tests.replay.recording import add_agent_decisions, create_unit, record_duel, record_steps

GET_PIXEL_SCRIPT = """([x, y]) => {
    const map = document.getElementById("map"), size = Math.min(map.width / 23, map.height / 15);
    const pixel = [map.width / 2 + (x - 12) * size, map.height / 2 - (y - 8) * size];
    return [...map.getContext("2d").getImageData(...pixel, 1, 1).data].slice(0, 3);
}"""
TERRAIN_COLOR = [34, 44, 59]
# Sprites are resampled, so their pixels are approximate.
WORKER_COLOR, ENEMY_COLOR = approx([255, 209, 102], abs=8), approx([255, 107, 107], abs=8)
TEAM_COLORS = approx([77, 163, 255], abs=8), approx([255, 92, 92], abs=8)


def seek_to_loop(page, loop):
    page.locator("#scrubber").fill(str(loop))


def get_tooltip(page, x, y):
    box = page.locator("#map").bounding_box()
    cell_size = min(box["width"] / 23, box["height"] / 15)
    page.mouse.move(
        box["x"] + box["width"] / 2 + (x - 12) * cell_size, box["y"] + box["height"] / 2 - (y - 8) * cell_size
    )
    return page.inner_text("#tooltip") if page.is_visible("#tooltip") else None


def test_scrubbing_to_end_shows_final_score(open_replay, replay):
    page = open_replay(replay)
    assert page.inner_text("#score") == "0 (real game)"
    scrubber_box = page.locator("#scrubber").bounding_box()
    page.mouse.move(scrubber_box["x"] + 8, scrubber_box["y"] + 14)
    page.mouse.down()
    page.mouse.move(scrubber_box["x"] + scrubber_box["width"] + 20, scrubber_box["y"] + 8, steps=3)
    page.mouse.up()
    assert page.inner_text("#score") == page.inner_text("#final-score") == "2 (real game)"
    assert page.inner_text("#game-time") == "0:14 / 0:14"
    assert page.inner_text("#build-order [aria-selected=true]").split() == ["0:12", "Marine", "17"]


def test_decision_panel_and_tracks_show_decision_details(open_replay, replay):
    page = open_replay(replay)
    page.keyboard.press("n")
    assert page.text_content("#current-option") == "BuildSupplyscripted"
    assert page.locator(".action > :last-child").all_inner_texts() == ["20%", "70%", "10%"]
    assert all(
        text in page.inner_text("#decision-details") for text in ("house", "Next most probable: Wait", "0.32")
    )
    assert page.locator(".lane .label").all_text_contents() == [
        "Wait",
        "BuildSupplyscripted",
        "ExpandArmy",
    ]
    expected_charts = ["Controller's value", "Minerals", "Supplyblocked 0:04", "Workers", "Score (real game)"]
    assert page.locator(".chart .label").all_text_contents() == expected_charts
    seek_to_loop(page, 100)
    assert [page.inner_text("#supply"), page.inner_text("#gas")] == ["15/15 blocked", "0"]
    page.click("#supply-blocks-tab")
    page.get_by_role("option", name="Blocked at 15 supply").click()
    assert page.input_value("#scrubber") == "48"


def test_map_draws_units_and_mask_at_their_positions(open_replay, replay):
    page = open_replay(replay)
    seek_to_loop(page, 100)
    assert page.evaluate(GET_PIXEL_SCRIPT, [20.5, 12.5]) == ENEMY_COLOR
    seek_to_loop(page, 32)
    assert [
        page.evaluate(GET_PIXEL_SCRIPT, position) for position in ([14, 5.22], [20.5, 12.5], [12.5, 9.5])
    ] == [
        WORKER_COLOR,
        TERRAIN_COLOR,
        TERRAIN_COLOR,
    ]
    assert page.evaluate(GET_PIXEL_SCRIPT, [12.5, 2.5])[0] > 100
    for loop, is_masked in (100, False), (48, True), (32, True):  # Its state ends at loop 40.
        seek_to_loop(page, loop)
        assert (page.evaluate(GET_PIXEL_SCRIPT, [12.5, 2.5]) != TERRAIN_COLOR) == is_masked
    page.keyboard.press("m")
    assert page.evaluate(GET_PIXEL_SCRIPT, [12.5, 2.5]) == TERRAIN_COLOR
    assert get_tooltip(page, 14, 5) == "SCV at 14.0, 5.0\nBuildSupplyDepot"


def test_keyboard_controls_playback(open_replay, replay):
    page = open_replay(replay)
    expected_loops = {
        "ArrowRight": 22,
        "Shift+ArrowRight": 246,
        "p": 160,
        ",": 40,
        ".": 160,
        "End": 320,
        "Home": 0,
    }
    for key, loop in expected_loops.items():
        page.keyboard.press(key)
        assert page.input_value("#scrubber") == str(loop), key
    for key in ("+", "+", "Space"):
        page.keyboard.press(key)
    assert page.input_value("#speed") == "32"
    page.wait_for_selector("#game-time:text('0:14 / 0:14')")
    assert page.inner_text("#play") == "Play"


def test_replay_with_one_frame_and_no_decisions_opens(open_replay, replay):
    replay.players, replay.frames = [Player("bot")], replay.frames[:1]
    replay.error = "oops"
    page = open_replay(replay)
    page.keyboard.press("Space")
    assert "no decisions" in page.inner_text("#decision-details") and "oops" in page.inner_text("#error")
    assert page.locator(".lane").count() == 0


def test_names_are_not_parsed_as_html(open_replay, unsafe_replay):
    page = open_replay(unsafe_replay)
    seek_to_loop(page, 160)
    assert page.locator("img").count() == 0
    for selector in (
        "h1",
        "#error",
        "#score",
        "#current-option",
        "#decision-details",
        "#options",
        "#build-order",
        "#tracks",
    ):
        assert "</script><img src=x" in page.text_content(selector), selector
    assert "</script><img src=x" in page.title()


def test_version_1_replay_opens(open_replay):
    page = open_replay(load_replay(Path(__file__).with_name("version-1.hbot")))
    seek_to_loop(page, 100)
    assert page.evaluate(GET_PIXEL_SCRIPT, [20.5, 12.5]) == ENEMY_COLOR and page.is_hidden("#fog")
    assert get_tooltip(page, 3, 8.5) == "MineralField at 3.0, 8.5\n1800 minerals left"


def test_duel_shows_both_players_and_winner(open_replay, duel):
    page = open_replay(duel)
    assert "Alpha (Terran) vs Beta (Zerg)" in page.inner_text("h1")
    assert page.inner_text("#final-score") == "Alpha won (simulator)"
    assert tuple(page.evaluate(GET_PIXEL_SCRIPT, [x, 3.45]) for x in (7.5, 14.5)) == TEAM_COLORS
    high_ground, low_ground, creep = (page.evaluate(GET_PIXEL_SCRIPT, [x, 1.5]) for x in (5, 12, 18))
    assert low_ground == TERRAIN_COLOR and high_ground[2] > low_ground[2] and creep[0] > low_ground[0] + 20
    seek_to_loop(page, 64)
    assert [page.inner_text(f"#{name}") for name in ("gas-1", "gas-2", "supply-2")] == [
        "10",
        "20",
        "14/15",
    ]
    assert get_tooltip(page, 7.5, 3.5) == "Marine at 7.5, 3.5\nAlpha\n45/45 health\nStimpack\nAttack"
    assert (
        get_tooltip(page, 9.5, 12.5) == "Medivac at 9.5, 12.5\nAlpha\n150/150 health\n50/200 energy\nFlying"
    )
    seek_to_loop(page, 112)
    assert get_tooltip(page, 14, 12) == "PsiStorm"


def test_shots_and_deaths_appear_and_fade(open_replay, duel):
    page = open_replay(duel)

    def get_brightness(loop, x):
        seek_to_loop(page, loop)
        return max(page.evaluate(GET_PIXEL_SCRIPT, [x, y])[0] for y in (3.48, 3.5, 3.52))

    assert [get_brightness(loop, 9) > 60 for loop in (56, 62, 72, 78)] == [False, True, False, True]
    assert get_brightness(112, 10.5) > get_brightness(160, 10.5) + 50
    assert get_tooltip(page, 10.5, 3.5) is None


def test_fog_shows_what_each_player_observes(open_replay, duel):
    page = open_replay(duel)
    views = []
    for _ in range(3):
        tooltips = [get_tooltip(page, x, y) for x, y in ((7.5, 3.5), (14.5, 3.5), (19.5, 8.5))]
        is_lit = [page.evaluate(GET_PIXEL_SCRIPT, [x, 8]) == TERRAIN_COLOR for x in (9, 14)]
        views.append(([text and text.splitlines()[-1] for text in tooltips], is_lit))
        page.keyboard.press("f")
    assert views == [
        (["45/45 health", "35/35 health", "1500/1500 health"], [True, True]),
        (["45/45 health", None, "Not in sight"], [True, False]),
        ([None, "35/35 health", "1500/1500 health"], [False, True]),
    ]


def test_duel_with_one_observed_player_opens(open_replay):
    page = open_replay(record_duel((4,)))
    assert page.locator("#fog option").all_text_contents() == ["None", "Alpha"]
    assert page.locator("#stats dl").count() == 1


def test_duel_names_are_not_parsed_as_html(open_replay, unsafe_duel):
    page = open_replay(unsafe_duel)
    assert page.locator("img").count() == 0
    for selector in (
        "h1",
        "#final-score",
        "#stats",
        "#fog",
        "#build-order",
        "#battle-details",
        "#goal",
        "#channels",
    ):
        assert "</script><img src=x" in page.text_content(selector), selector


def test_unit_types_have_distinct_silhouettes(open_replay):
    names = [
        name
        for name, unit in read_definitions().units.items()
        if unit["food_required"] and "base" not in unit
    ]
    page = open_replay(
        record_steps(([create_unit(tag, name, 1, 5, 5) for tag, name in enumerate(names, 1)], []))
    )
    icons = page.evaluate(
        "[...document.querySelectorAll('.composition .icon')].map((icon) => icon.toDataURL())"
    )
    assert len(set(icons)) == len(icons) > 40


def test_each_agent_has_channel_lanes_goal_and_chance_of_winning(open_replay, duel):
    page = open_replay(add_agent_decisions(duel))
    seek_to_loop(page, 70)
    assert page.locator(".player span").all_text_contents() == ["80% to win", "30% to win"]
    assert page.locator(".goal .readout").all_text_contents() == ["2 bases", "3 bases"]
    expected_options = ["Option3", "Wait", "Option71", "Option3", "Wait", "Option72"]
    assert page.locator(".channel .readout").all_text_contents() == expected_options
    page.locator(".channel button", has_text="production").first.click()
    assert page.locator(".lane .label").all_text_contents() == ["Option40", "Option41"]
    page.select_option("#deciding-player", label="Beta")
    page.click("#channels button:has-text('army')")
    assert page.locator(".action").all_text_contents()[:2] == ["Option7275%", "Option8025%"]
    assert page.inner_text("#goal") == "Goal: 3 bases"
    expected_charts = {"Chance of winning", "Army value", "Income per minute", "Value lost"}
    assert expected_charts < set(page.locator(".chart .label").all_text_contents())


def test_click_on_option_survives_new_decisions(open_replay, replay):
    page = open_replay(replay)
    page.get_by_role("option", name="BuildSupply").hover()
    page.mouse.down()
    page.evaluate("location.hash = 't=10'")
    page.wait_for_selector("#game-time:has-text('0:10 /')")
    page.mouse.up()
    assert page.input_value("#scrubber") == "32"


def test_reload_keeps_time_and_header_links_to_match(open_replay, replay, tmp_path):
    (tmp_path / "index.html").write_text("<title>The match</title><link rel=icon href=data:,>")
    page = open_replay(replay, parent_url="index.html")
    seek_to_loop(page, 101)
    page.reload()
    page.wait_for_selector(READY_SELECTOR)
    assert page.input_value("#scrubber") == "101"
    page.click("#parent-link")
    page.wait_for_url("**/index.html")
    assert page.title() == "The match"


def test_truncated_page_says_so(open_replay, replay, tmp_path):
    page, path = open_replay(replay), tmp_path / "game.html"
    content = path.read_bytes()
    for length, expected_text in (
        (len(content) - 200, "is truncated or corrupt"),
        (len(content) // 2, "truncated"),
    ):
        path.write_bytes(content[:length])
        page.reload()
        page.wait_for_selector(f"#load-status:has-text('{expected_text}')")
        assert page.is_hidden("main")
