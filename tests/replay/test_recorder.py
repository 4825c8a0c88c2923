import pytest
from s2clientprotocol import raw_pb2

from hbot.replay import analysis, schema
from hbot.replay.format import Player, Replay, get_file_name, load_replay, save_replay
from hbot.replay.recorder import STUB_GAME_LOOP, Recorder
from hbot.replay.schema import KNOWN_TO, VISIBLE_TO
from tests.replay.recording import (
    create_response,
    create_unit,
    get_named_units,
    get_state,
    list_events,
    record_duel,
    record_steps,
    start_duel,
)


def test_both_players_are_recorded(duel, tmp_path):
    assert [(player.name, player.race, player.result, player.score) for player in duel.players] == [
        ("Alpha", "Terran", "Victory", 1160),
        ("Beta", "Zerg", "Defeat", 2160),
    ]
    assert [player.upgrades for player in duel.players] == [[{"loop": 48, "name": "Stimpack"}], []]
    assert analysis.get_stats(duel.frames[-1], 2) == (160, 20, 14, 15, 0, 2160, 0, 0, 0, 25)
    assert [frame["loop"] for frame in duel.frames] == list(range(0, 161, 16)) and duel.loops == 160
    assert get_file_name(duel) == "Yard-Alpha-vs-Beta-sim-seed7.hbot"
    assert load_replay(save_replay(duel, tmp_path)) == duel


def test_units_have_owners_view_and_each_players_visibility(duel):
    named_units = get_named_units(duel, 64)
    units = dict(named_units)
    assert len(named_units) == len(units) == 8  # No snapshot is a second unit.
    first_view, second_view = (KNOWN_TO[player_id] | VISIBLE_TO[player_id] for player_id in (1, 2))
    assert {name: (unit.owner, unit.flags) for name, unit in units.items()} == {
        "SCV": (1, first_view),
        "Marine": (1, first_view),
        "Medivac": (1, first_view | schema.FLYING),
        "CommandCenter": (1, first_view),
        "Hatchery": (2, second_view | KNOWN_TO[1]),
        "Zergling": (2, first_view | second_view),
        "RoachBurrowed": (2, second_view | schema.BURROWED),
        "MineralField": (0, first_view | KNOWN_TO[2]),
    }
    assert (units["Zergling"].health, units["Zergling"].max_health, units["Hatchery"].health) == (
        27,
        35,
        1500,
    )
    assert (units["Medivac"].energy, units["MineralField"].resource_amount) == (50, 1800)
    assert units["Marine"].target_id == units["Zergling"].id
    assert duel.buff_sets[units["Marine"].buff_set] == ["Stimpack"]
    assert dict(get_named_units(duel, 0))["SCV"].target_id == units["MineralField"].id
    assert not dict(get_named_units(duel, 0))["Zergling"].flags & KNOWN_TO[1]


@pytest.mark.parametrize("step_sizes", [(1, 1), (4, 8), (8, 3), (2, 7), (16, 50), (4,)])
def test_shots_and_deaths_are_recorded_once_at_any_step_sizes(step_sizes, tmp_path):
    replay = load_replay(save_replay(record_duel(step_sizes), tmp_path))
    assert list_events(replay, "shots") == [(loop, "Marine", "Zergling") for loop in (64, 80, 96)]
    assert list_events(replay, "deaths") == [(96, "Zergling")]
    assert "Zergling" in dict(get_named_units(replay, 90)) and "Zergling" not in dict(
        get_named_units(replay, 112)
    )
    assert replay.frames[-1]["loop"] == 160 and 10 <= len(replay.frames) <= 11


def test_lagging_owner_is_overridden_by_enemys_view():
    assert dict(get_named_units(record_duel((16, 200)), 64))["Zergling"].x == 105


def test_one_observed_player_has_only_that_players_view():
    replay = record_duel((4,))
    assert analysis.get_observed_player_ids(replay) == [1] and replay.frames[0]["stats"][1] is None
    units = dict(get_named_units(replay, 0))
    assert "Zergling" not in units and units["Hatchery"].flags == KNOWN_TO[1]
    assert replay.players[1].result == "Defeat"


def test_grids_and_effects_are_recorded(duel):
    first_state, last_state = get_state(duel, 0), get_state(duel)
    assert [state.creep[5].tolist().index(True) for state in (first_state, last_state)] == [16, 14]
    assert [grid[0].tolist() for grid in last_state.visibility] == [[1] * 6 + [0] * 6, [0] * 6 + [1] * 6]
    effects = {frame["loop"]: frame["effects"] for frame in duel.frames if "effects" in frame}
    assert effects == {loop: [[1, 2, 140, 120, 15]] for loop in (112, 128)}
    assert duel.effects == {"1": "PsiStorm"} and duel.heights[0] == "cf" * 8 + "bf" * 16


def test_shields_cloak_and_hallucination_are_recorded():
    fields = {"shield": 12.5, "shield_max": 80, "cloak": raw_pb2.CloakedAllied, "is_hallucination": True}
    [(_, unit)] = get_named_units(record_steps(([create_unit(1, "DarkTemplar", 1, 5, 5, **fields)], [])))
    assert (unit.shields, unit.max_shields) == (12, 80)
    assert unit.flags & schema.CLOAKED and unit.flags & schema.HALLUCINATION


def test_unit_that_loads_or_leaves_vision_keeps_its_id_and_does_not_die():
    units = [create_unit(1, "Marine", 1, 5, 5), create_unit(2, "Zergling", 2, 9, 5)]
    replay = record_steps((units, []), ([], []), (units, []), ([], []), ([], [1, 99]))
    assert get_named_units(replay, 16) == [] and get_named_units(replay, 0) == get_named_units(replay, 32)
    assert list_events(replay, "deaths") == [(64, "Marine")]  # In its transport.


@pytest.mark.parametrize(
    ("source_names", "product_name", "product_x", "expected_death_count"),
    [
        (["Egg"], "Zergling", 5.5, 0),
        (["Egg"], "Zergling", 15, 1),
        (["Egg"], "Larva", 5.5, 1),
        (["Drone"], "SpawningPool", 6.5, 0),
        (["Drone", "Drone"], "SpawningPool", 6.5, 1),
        (["Drone"], "Drone", 5.5, 1),
        (["HighTemplar", "DarkTemplar"], "Archon", 5.5, 0),
    ],
)
@pytest.mark.parametrize("is_reported_late", [False, True])
def test_morph_is_not_a_death(source_names, product_name, product_x, expected_death_count, is_reported_late):
    sources = [create_unit(tag, name, 1, 5, 4 + tag) for tag, name in enumerate(source_names, 1)]
    products, tags = [create_unit(9, product_name, 1, product_x, 5)], [unit.tag for unit in sources]
    replay = record_steps((sources, []), *[(products, [])] * is_reported_late, (products, tags))
    assert len(list_events(replay, "deaths")) == expected_death_count


def test_structure_keeps_its_id_between_snapshot_and_live_tags():
    def create_step(tag, display_type):
        return [create_unit(tag, "Hatchery", 2, 9.5, 9.5, display_type=display_type)], []

    steps = (
        create_step(1, raw_pb2.Snapshot),
        create_step(2, raw_pb2.Visible),
        create_step(3, raw_pb2.Snapshot),
    )
    replay = record_steps(*steps, ([], [2]), create_step(4, raw_pb2.Visible))
    ids = [[unit.id for _, unit in get_named_units(replay, loop)] for loop in range(0, 65, 16)]
    assert ids == [[1], [1], [1], [], [2]]


def test_shot_is_detected_when_step_is_longer_than_cooldown():
    steps = [
        ([create_unit(1, "Marine", 1, 5, 5, weapon_cooldown=cooldown)], []) for cooldown in (0, 12, 9, 0)
    ]
    assert list_events(record_steps(*steps), "shots") == [(16, "Marine", None), (32, "Marine", None)]
    assert list_events(record_steps(*steps, step_size=4), "shots") == [(4, "Marine", None)]


def test_placeholders_and_stub_observation_are_skipped():
    recorder, player_recorders = start_duel([1])
    for loop in 0, 5, STUB_GAME_LOOP:
        player_recorders[1].record_observation(create_response(1, loop, [create_unit(0, "Pylon", 1, 5, 5)]))
    recorder.finish()
    recorder.finish()
    assert [frame["loop"] for frame in recorder.replay.frames] == [0, 5] and not get_named_units(
        recorder.replay
    )


def test_unobserved_enemys_shots_are_inferred_from_damage_within_range():
    def create_step(health):
        marines = [create_unit(1, "Marine", 1, 5, 5, health=health), create_unit(2, "Marauder", 1, 8, 5)]
        enemies = [("Roach", 9), ("Zergling", 10), ("Overlord", 6)]
        return marines + [
            create_unit(3 + index, name, 2, x, 5) for index, (name, x) in enumerate(enemies)
        ], []

    replay = record_steps(create_step(45), create_step(29), create_step(29))
    assert list_events(replay, "shots") == [(16, "Roach", "Marine")]


def test_survivors_that_a_mini_game_respawns_are_not_deaths():
    replay = Replay("DefeatRoaches", "sim", 0, [Player("bot")])
    player_recorder = Recorder(replay).add_player(1)
    marines = [
        create_unit(tag, "Marine", 1, tag, 5, health=health) for tag, health in enumerate((45, 5, 30, 45), 1)
    ]
    player_recorder.record_observation(create_response(1, 0, marines[:3]))
    response = create_response(1, 16, marines[3:], [1, 2, 3])
    response.observation.score.score_details.lost_minerals.army = 50
    player_recorder.record_observation(response)
    assert replay.frames[-1]["deaths"] == [[16, 2]]
