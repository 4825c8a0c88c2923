import dataclasses
import functools

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2

from benchmarks.viewer import CHROMIUM, CHROMIUM_ARGS, READY_SELECTOR
from hbot.game import ability_types, unit_types
from hbot.replay.format import Player, Replay
from hbot.replay.html_export import export_html
from hbot.replay.recorder import Recorder
from tests.replay.recording import add_agent_decisions, record_duel

UNSAFE_NAME = '=1+1</script><img src=x onerror="alert(1)">[red]\x1b[2J\n\ud800$map'
DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
# By loop: action, state, probabilities.
DECISIONS = {
    0: (0, "save", [0.9, 0.1, 0.0]),
    32: (1, "house", [0.2, 0.7, 0.1]),
    40: (0, "save", [1.0, 0.0, 0.0]),
    160: (2, "train", [0.0, 0.25, 0.75]),
    208: (0, "save", [1.0, 0.0, 0.0]),
}


def create_observation(loop):
    """An SCV moves to (18, 5) and builds a depot from loop 64 to 144. Marines appear at loops 240 and 272."""
    observation = sc2api_pb2.Observation(game_loop=loop)

    def add_unit(tag, unit_type, x, y, **fields):
        defaults = {"alliance": 1, "build_progress": 1, "radius": unit_types.UNIT_TYPE_DATA[unit_type].radius}
        return observation.raw_data.units.add(
            tag=tag, unit_type=unit_type, pos={"x": x, "y": y}, **(defaults | fields)
        )

    add_unit(1, unit_types.COMMAND_CENTER, 8.5, 8.5)
    add_unit(2, unit_types.MINERAL_FIELD, 3, 8.5, alliance=3, mineral_contents=1800)
    scv = add_unit(3, unit_types.SCV, 12 + min(loop, 64) / 16, 5)
    if 32 <= loop < 144:
        scv.orders.add(ability_id=ability_types.BUILD_DEPOT, target_world_space_pos={"x": 18, "y": 5})
    if loop >= 64:
        add_unit(4, unit_types.SUPPLY_DEPOT, 18, 5, build_progress=min((loop - 64) / 80, 1))
    if 96 <= loop < 192:
        add_unit(5, unit_types.MARINE, 20.5, 12.5, alliance=4)
    marine_count = (loop >= 240) + (loop >= 272)
    for index in range(marine_count):
        add_unit(6 + index, unit_types.MARINE, 14.5 + index, 11.5)
    common = observation.player_common
    common.minerals, common.food_workers, observation.score.score = loop, 1, marine_count
    common.food_used, common.food_cap = 14 + (loop >= 48) + marine_count, 15 if loop < 144 else 23
    return sc2api_pb2.ResponseObservation(observation=observation)


@pytest.fixture
def record_replay():
    """A function that records 320 game loops, of one player, with decisions and masks."""

    def record_replay(on_frame=None):
        replay = Replay("Yard", "sc2", 7, [Player("hdqn")], "real game", playable_area=[1, 1, 23, 15])
        replay.terrain = ["#" * 24, *["#" + "." * 20 + ",,#"] * 14, "#" * 24]
        recorder, game_data = Recorder(replay, on_frame).add_player(1), sc2api_pb2.ResponseData()
        for unit_type, type_data in unit_types.UNIT_TYPE_DATA.items():
            game_data.units.add(unit_id=unit_type, name=type_data.name)
        game_data.abilities.add(ability_id=ability_types.BUILD_DEPOT, friendly_name="BuildSupplyDepot")
        recorder.record_game_data(game_data)
        recorder.record_options([("BuildSupply", True), ("ExpandArmy", False)])
        mask = np.zeros((8, 8), bool)
        mask[:2, :3] = True  # The southwest corner.
        for loop in range(0, 321, 8):
            recorder.record_observation(create_observation(loop))
            if loop in DECISIONS:
                action, state, probabilities = DECISIONS[loop]
                recorder.record_decision(
                    loop, action, state=state, probabilities=probabilities, value=loop / 100
                )
                if action:
                    recorder.record_mask(mask, 12, 2)
        return replay

    return record_replay


@pytest.fixture
def replay(record_replay):
    return record_replay()


@pytest.fixture
def duel():
    return record_duel()


@pytest.fixture
def unsafe_replay(replay):
    return set_unsafe_names(replay)


@pytest.fixture
def unsafe_duel(duel):
    return set_unsafe_names(add_agent_decisions(duel))


@pytest.fixture(scope="module")
def pages():
    """A function that returns Chromium's page for a device. Pages are reused, since each costs a process."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if CHROMIUM is None:
        pytest.skip("found no Chromium; put one on the PATH, or set HBOT_CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_ARGS)

        @functools.cache
        def get_page(is_phone):
            page, errors = browser.new_page(offline=True, **PHONE if is_phone else DESKTOP), []
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.is_navigation_request() or errors.append(request.url))
            return page, errors

        yield get_page


@pytest.fixture
def open_replay(pages, tmp_path):
    """A function that opens a replay offline. Any console error, dialog or request fails the test."""
    error_lists = []

    def open_replay(replay, is_phone=False, **export_options):
        page, errors = pages(is_phone)
        errors.clear()
        error_lists.append(errors)
        (path := tmp_path / "game.html").write_bytes(export_html(replay, **export_options))
        page.goto(path.as_uri())
        page.wait_for_selector(READY_SELECTOR)
        return page

    yield open_replay
    assert not any(error_lists)


def set_unsafe_names(replay):
    """Every name contains HTML, terminal escape codes and a spreadsheet formula."""
    for player in replay.players:
        player.name = player.race = UNSAFE_NAME
        for entry in (*player.options, *player.upgrades, *replay.unit_types.values()):
            entry["name"] = UNSAFE_NAME
        for decision in player.decisions:
            decision["state"] = UNSAFE_NAME
        player.channels = [UNSAFE_NAME] * len(player.channels)
        player.goals = [goal | {"text": UNSAFE_NAME} for goal in player.goals]
    replay.abilities = dict.fromkeys(replay.abilities, UNSAFE_NAME)
    return dataclasses.replace(replay, **dict.fromkeys(["map", "backend_label", "error"], UNSAFE_NAME))
