"""Finding battles: in the data, and in the viewer by mouse, keyboard and touch."""

import pytest

from hbot.replay.battles import find_battles
from tests.replay.recording import add_agent_decisions, create_unit, record_battles, record_steps

FIRST_DEATH_DETAILS = "SiegeTank at 75.0, 70.0\nAlpha\nDestroyed at 0:42"


def test_battles_have_losses_and_winners():
    battles = find_battles(record_battles())
    assert [[death.loop for death in battle.deaths] for battle in battles] == [[320, 352, 384], [960, 992]]
    assert [(battle.get_lost_values(), battle.get_winner()) for battle in battles] == [
        ([50, 125], 1),
        ([275, 75], 2),
    ]


@pytest.mark.parametrize(
    ("death_xs", "step_size", "expected_sizes"),
    [([10, 20], 16, [2]), ([10, 20], 240, [1, 1]), ([10, 50], 16, [1, 1]), ([10, 50, 30], 16, [3])],
    ids=["near", "late", "distant", "connected"],
)
def test_deaths_are_clustered_by_time_and_position(death_xs, step_size, expected_sizes):
    marines = [create_unit(tag, "Marine", 1, x, 5) for tag, x in enumerate(death_xs, 1)]
    roaches = [create_unit(tag, "Roach", 2, x, 8) for tag, x in enumerate(death_xs, 11)]
    steps = [(marines[index:] + roaches, [index] * (index > 0)) for index in range(len(marines) + 1)]
    battles = find_battles(record_steps(*steps, step_size=step_size))
    assert [len(battle.deaths) for battle in battles] == expected_sizes


def test_expired_free_hallucinated_and_canceled_units_are_no_battle():
    units = [create_unit(tag, name, 1, 5, 5) for tag, name in enumerate(["MULE", "Broodling"], 1)]
    units += [create_unit(3, "Zealot", 1, 5, 5, is_hallucination=True), create_unit(4, "Pylon", 1, 60, 5)]
    roach = create_unit(9, "Roach", 2, 7, 5)
    assert find_battles(record_steps(([*units, roach], []), ([roach], [1, 2, 3, 4]))) == []


def test_equal_losses_have_no_winner():
    marines = [create_unit(owner, "Marine", owner, 5 + owner, 5) for owner in (1, 2)]
    [battle] = find_battles(record_steps((marines, []), ([], [1, 2])))
    assert battle.get_winner() is None


def get_map_center(page):
    box = page.locator("#map").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press_tab_until(page, element_id):
    """Return the number of presses."""
    for press_count in range(1, 30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == element_id:
            return press_count
    pytest.fail(f"Tab does not reach #{element_id}")


def test_mouse_finds_battle_first_death_and_winner(open_replay):
    page = open_replay(record_battles())
    page.locator("#battles [role=option]").last.click()
    assert page.inner_text("#game-time") == "0:38 / 0:57" and "Beta won" in page.inner_text("#battle-winner")
    assert page.locator("#battle-losses p").all_text_contents() == ["Lost1 SiegeTank", "Lost1 Baneling"]
    page.mouse.move(*get_map_center(page))  # The camera has moved to the battle.
    assert page.inner_text("#tooltip").startswith("SiegeTank")
    page.click("#first-death")
    assert page.inner_text("#unit-details") == FIRST_DEATH_DETAILS
    minimap_size = page.locator("#minimap").bounding_box()["width"] - 2
    page.click("#minimap", position={"x": minimap_size * 16.5 / 97, "y": minimap_size * 80.5 / 97})
    page.mouse.click(*get_map_center(page))
    assert page.inner_text("#unit-details").startswith("Marauder") and not page.is_checked("#follow")
    page.click("#scrubber", position={"x": page.locator("#scrubber").bounding_box()["width"] - 2, "y": 14})
    assert page.inner_text("#game-over") == "Alpha won (simulator)" and page.is_visible("#game-over")


def test_tab_and_enter_find_battle_first_death_and_winner(open_replay):
    page = open_replay(add_agent_decisions(record_battles()))
    assert press_tab_until(page, "play") == 1
    press_tab_until(page, "battles")
    page.keyboard.press("ArrowDown")
    assert "Alpha won" in page.inner_text("#battle-winner") and page.input_value("#scrubber") == "230"
    page.keyboard.press("ArrowDown")
    assert "Beta won" in page.inner_text("#battle-winner") and press_tab_until(page, "first-death") == 1
    page.keyboard.press("Space")  # On a button it presses the button, and does not start playback.
    assert page.inner_text("#unit-details") == FIRST_DEATH_DETAILS and page.inner_text("#play") == "Play"
    page.keyboard.press("End")
    assert page.inner_text("#game-over") == "Alpha won (simulator)" and page.is_visible("#game-over")
    press_tab_until(page, "options")
    page.keyboard.press("Tab")  # A list is one Tab stop.
    assert page.evaluate("document.activeElement.closest('section').id") != "decision-panel"


def test_shortcuts_find_battle_and_move_camera(open_replay):
    page = open_replay(record_battles())
    page.keyboard.type("bbk")
    assert page.inner_text("#unit-details") == FIRST_DEATH_DETAILS
    page.keyboard.press("Shift+B")
    page.keyboard.type("u")
    assert page.inner_text("#unit-details").startswith("Zergling")
    page.keyboard.press("Escape")
    assert page.is_hidden("#unit-details")
    page.keyboard.type("asu")
    assert page.inner_text("#unit-details").startswith("Marauder")
    page.keyboard.press("Escape")
    page.keyboard.type("0zzzddwwu")
    assert page.inner_text("#unit-details").startswith("Thor")


def test_phone_has_large_controls_and_details_by_touch(open_replay):
    page = open_replay(add_agent_decisions(record_battles()), is_phone=True)
    sizes = page.evaluate(
        """[...document.querySelectorAll("button, select, [role=option]")]
            .filter((element) => element.checkVisibility())
            .flatMap((element) => [element.offsetWidth, element.offsetHeight])"""
    )
    assert min(sizes) >= 44 and page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".track .badge").first.is_visible()
    page.locator("#battles [role=option]").last.tap()
    page.tap("#map")
    assert page.inner_text("#unit-details").startswith("SiegeTank at 75.0, 70.0\nAlpha\n175/175 health")
