import pytest

from hbot.replay import analysis, formatting
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.format import Player
from hbot.replay.schema import FrameStats
from tests.replay.recording import create_response, create_unit, start_duel


def test_build_order_has_each_unit_of_player_at_its_own_time(replay):
    assert analysis.get_build_orders(replay)[1] == [
        (64, 15, "SupplyDepot", 1),
        (240, 16, "Marine", 1),
        (272, 17, "Marine", 1),
    ]


def test_option_times_sum_to_game_length(replay):
    assert analysis.get_option_times(replay.players[0], 320) == [
        ("Wait", False, 3, 32 + 120 + 112),
        ("BuildSupply", True, 1, 8),
        ("ExpandArmy", False, 1, 48),
    ]


def test_supply_block_ends_when_depot_completes(replay):
    assert analysis.get_supply_blocks(replay, 1) == [(48, 144)]


def test_max_supply_is_not_a_supply_block():
    assert not analysis.is_supply_blocked(FrameStats(0, 0, 200, 200, 0, 0))


def test_decision_lasts_until_next_decision(replay):
    [player] = replay.players
    assert [analysis.find_decision(player.decisions, loop)["choice"] for loop in (31, 32, 39, 40)] == [
        0,
        1,
        1,
        0,
    ]
    assert (
        analysis.describe_decision(player, analysis.find_decision(player.decisions, 32))
        == "house: BuildSupply (scripted)"
    )


def test_decision_lasts_until_next_decision_on_its_channel():
    recorder = DecisionRecorder(player := Player("bot"))
    recorder.record_options([("Build", False), ("Attack", False)], ["economy", "army"])
    for loop, action, channel in (0, 1, 0), (0, 0, 1), (10, 2, 1), (30, 0, 0), (60, 0, 1):
        recorder.record_decision(loop, action, channel)
    times = analysis.get_option_times(player, 100)
    assert [(time.name, time.loops) for time in times] == [
        ("Wait", 10 + 70 + 40),
        ("Build", 30),
        ("Attack", 50),
    ]
    assert [(entry["loop"], entry["choice"]) for entry in analysis.merge_channels(player)] == [
        (0, 1),
        (10, 2),
        (60, 0),
    ]


def test_mask_lasts_as_long_as_its_state():
    states_and_masks = [("a", None), ("a", 0), ("a", None), ("a", 1), ("a", None), ("b", None), ("a", 0)]
    decisions = [
        {"loop": loop, "choice": 0, "state": state} | ({} if mask is None else {"mask": mask})
        for loop, (state, mask) in enumerate(states_and_masks)
    ]
    changes = analysis.get_mask_changes(Player("bot", decisions=decisions))
    assert [(change["loop"], change["mask"]) for change in changes] == [(0, 0), (2, 1), (5, None), (6, 0)]


def test_build_order_has_paid_morphs_but_no_larvae_or_mode_changes():
    recorder, player_recorders = start_duel([2])
    type_names_by_frame = [
        ["Hatchery", "Roach"],
        ["Hatchery", "RoachBurrowed", "Larva"],
        ["Lair", "Roach", "Egg"],
        ["Lair", "RavagerCocoon", "Drone"],
        ["Lair", "Ravager", "Drone"],
    ]
    for index, names in enumerate(type_names_by_frame):
        units = [create_unit(tag, name, 2, 5 * tag, 5) for tag, name in enumerate(names, 1)]
        response = create_response(2, 16 * index, units)
        response.observation.player_common.food_cap = 14
        player_recorders[2].record_observation(response)
    assert analysis.get_build_orders(recorder.replay) == {
        2: [(32, 0, "Lair", 1), (48, 0, "Drone", 1), (64, 0, "Ravager", 1)]
    }


def test_build_order_has_upgrades(duel):
    assert analysis.get_build_orders(duel) == {1: [(48, 13, "Stimpack", 1)], 2: []}


@pytest.mark.parametrize(
    ("results", "expected_outcome"),
    [
        (("Victory", "Defeat"), "Alpha won"),
        (("Defeat", ""), "Beta won"),
        (("Tie", ""), "tie"),
        (("", ""), "no result"),
        (("Victory", "Victory"), "no result"),
    ],
)
def test_outcome_names_winner(duel, results, expected_outcome):
    duel.players[0].result, duel.players[1].result = results
    assert formatting.format_outcome(duel) == f"{expected_outcome} (simulator)"
