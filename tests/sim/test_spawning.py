import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from s2clientprotocol import debug_pb2, sc2api_pb2

import hbot
from hbot.errors import HbotError
from hbot.game import maps, unit_types
from hbot.game.ability_types import CREATION_ABILITY
from hbot.game.observation import create_actions
from hbot.game.unit_catalog import get_catalog, get_dense_id
from hbot.server.game import Game
from hbot.sim.kernels import debug
from hbot.sim.simulator import Simulator
from tests.helpers import assert_single_line_error, format_units_table

HEADER = """version = 2
max_game_loops = 160
size = [24, 24]
playable_area = [0, 0, 24, 24]
minerals = 500
options = ["AssignSCV", "BuildSCV", "BuildSupply", "BuildBarracks", "ExpandArmy"]
"""
TOWNHALL = format_units_table("CommandCenter", (12.5, 12.5))


def format_spawn_table(type_name, *keys):
    return "\n".join(["", "[[units]]", f'type = "{type_name}"', *keys, ""])


def write_spawn_map(directory, *tables):
    (path := directory / "Spawns.toml").write_text(HEADER + "".join(tables))
    return path


def create_simulator(path, game_count=1):
    return Simulator([maps.load_map(path)] * game_count, range(game_count))


def get_type_mask(simulator, type_name):
    states = simulator.states
    in_use = np.arange(states["unit_types"].shape[1]) < states["slot_limit"][:, None]
    return (states["unit_types"] == get_dense_id(type_name)) & in_use


def count_units(simulator, type_name):
    return get_type_mask(simulator, type_name).sum(axis=1)


def get_unit_states(simulator, type_name):
    return simulator.states["units"][0][np.flatnonzero(get_type_mask(simulator, type_name)[0])]


def kill_units(simulator, type_name):
    for slot in np.flatnonzero(get_type_mask(simulator, type_name)[0]):
        debug.set_unit_value(simulator.states, simulator.data, slot, debug_pb2.DebugSetUnitValue.Life, 0.0)
    simulator.advance(simulator.all_env_indices, 1)


def test_resource_amount_defaults_to_type_and_may_be_zero(tmp_path):
    tables = [
        format_units_table("MineralField750", (4, 4.5)),
        format_units_table("VespeneGeyser", (8.5, 4.5), keys="resource_amount = 0"),
        format_units_table("VespeneGeyser", (16.5, 4.5), keys="resource_amount = 7"),
    ]
    simulator = create_simulator(write_spawn_map(tmp_path, *tables))
    assert get_unit_states(simulator, "MineralField750")["resource_amount"].tolist() == [900]
    assert get_unit_states(simulator, "VespeneGeyser")["resource_amount"].tolist() == [0, 7]


@pytest.mark.parametrize("races", [("Zerg", "Protoss"), ("Terran", "Zerg")])
def test_both_players_of_duel_gather_from_the_start(races):
    simulator = Simulator([maps.load_map("Melee").create_duel(1, races)], [1])
    players = simulator.states["players"][0, 1:3]
    assert players["minerals"].tolist() == [50, 50]
    [hatchery_slot] = np.flatnonzero(get_type_mask(simulator, "Hatchery")[0])
    assert get_unit_states(simulator, "Larva")["parent_slot"].tolist() == [hatchery_slot] * 3
    simulator.advance(simulator.all_env_indices, 240)
    assert players["minerals"].min() >= 50 + 12 * 5
    assert not simulator.terminated[0]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (format_spawn_table("MineralField", "count = 70", "distance = [5, 6]"), "MineralField"),
        (format_spawn_table("SCV", "area = [12, 12, 13, 13]"), "SCV"),
        (format_spawn_table("Barracks", "distance = 100"), "Barracks"),
        (format_spawn_table("Refinery"), "VespeneGeyser"),
        (format_units_table("Refinery", (5, 5)), "Refinery"),
    ],
)
def test_unit_without_position_gets_one_line_error(table, expected, cli, tmp_path):
    result = cli("play", write_spawn_map(tmp_path, TOWNHALL, table), "--agent", "scripted")
    assert_single_line_error(result, "units[2] cannot spawn", expected)


def test_layout_retry_does_not_resample_probability(tmp_path):
    table = format_spawn_table("Barracks", "count = 3", "probability = 0.5", "area = [4, 4, 5, 5]")
    with pytest.raises(HbotError, match="Barracks"):
        create_simulator(write_spawn_map(tmp_path, table), 20)


def test_tight_layout_is_retried_until_all_units_fit(tmp_path):
    table = format_spawn_table("Barracks", "count = 3", "area = [4, 4.5, 12, 4.5]")
    assert (count_units(create_simulator(write_spawn_map(tmp_path, table), 50), "Barracks") == 3).all()


def test_unsatisfiable_min_distance_spawns_at_best_position(tmp_path):
    table = format_spawn_table(
        "MineralShard", "count = 2", 'when = "always"', "min_distance = { player = 100 }"
    )
    simulator = create_simulator(write_spawn_map(tmp_path, format_units_table("Marine", (2, 2)), table))
    for _ in ("start", "wave"):
        _, *shards = simulator.get_units(simulator.all_env_indices)[0]
        assert [min(shard["x"], shard["y"]) > 20 for shard in shards] == [True, True]
        kill_units(simulator, "MineralShard")


@pytest.mark.parametrize("keys", [[], ['formation = "cluster"', "respawn_survivors = true"]])
def test_wave_past_unit_limit_names_unit(keys, tmp_path):
    marines = format_spawn_table("Marine", "count = 1100", 'when = "waves"', "area = [1, 1, 4, 4]", *keys)
    shard = format_units_table("MineralShard", (22, 22), keys='when = "always"')
    simulator = create_simulator(write_spawn_map(tmp_path, shard, marines))
    kill_units(simulator, "MineralShard")
    assert count_units(simulator, "Marine") == [1100]
    with pytest.raises(HbotError, match=r"units\[2\] cannot spawn a Marine .* limit of 2048 units"):
        kill_units(simulator, "MineralShard")


def test_training_past_unit_limit_names_unit(tmp_path):
    path = write_spawn_map(
        tmp_path, TOWNHALL, format_units_table("MineralField", (3, 3), keys="count = 2047")
    )
    path.write_text(path.read_text().replace("loops = 160", "loops = 400"))
    simulator, action = create_simulator(path), create_actions(1)
    action["unit"], action["ability"] = (
        simulator.get_units(simulator.all_env_indices)[0, 0]["tag"],
        CREATION_ABILITY[unit_types.SCV],
    )
    simulator.apply_actions(action)
    with pytest.raises(HbotError, match=r"cannot spawn a SCV .* limit of 2048 units"):
        simulator.advance(simulator.all_env_indices, 400)


@pytest.mark.parametrize("name", maps.get_bundled_maps())
def test_bundled_map_spawns_every_unit_on_many_seeds(name):
    game_map = maps.load_map(name)
    simulator = Simulator([game_map] * 100, range(100))
    rows = game_map.spawns[(game_map.spawns["when"] & 1 == 1) & (game_map.spawns["probability"] == 1)]
    for first_seed in range(0, 2000, 100):
        simulator.reset(simulator.all_env_indices, first_seed + simulator.all_env_indices)
        for unit_type in set(rows["unit_type"]):
            minimum = rows["count"][rows["unit_type"] == unit_type, 0].sum()
            assert count_units(simulator, game_map.tables.unit_type_names[unit_type]).min() >= minimum


COORDINATES = st.sampled_from([0, 0.4, 0.5, 1, 12, 22.5, 23, 23.49, 23.5, 23.999]) | st.floats(0, 23.999)
FIXED_SPAWNS = st.tuples(
    st.sampled_from(list(unit_types.UNIT_TYPE_BY_NAME)) | st.sampled_from(list(get_catalog())),
    COORDINATES,
    COORDINATES,
    st.integers(1, 2),
    st.booleans(),
)


@settings(max_examples=30)
@given(st.lists(FIXED_SPAWNS, min_size=1, max_size=4), st.integers(0, 3))
@example([("MineralField", 23.5, 12, 1, False)], 0)
@example([("SupplyDepot", 0.4, 12, 1, True)], 0)
@example([("DestructibleDebris6x6", 12, 23.5, 1, False)], 0)
def test_unit_at_any_position_plays_or_is_named_in_error(tmp_path_factory, spawns, seed):
    tables = [
        format_units_table(type_name, (x, y), keys=f"count = {count}\nmirror_x = {12 * is_mirrored}")
        for type_name, x, y, count, is_mirrored in spawns
    ]
    workers = format_spawn_table("SCV", "count = 2", "positions = [[6, 6]]", "gather_at = [0, 0]")
    path = write_spawn_map(tmp_path_factory.mktemp("map"), *tables, TOWNHALL, workers)
    try:
        join_request = sc2api_pb2.RequestJoinGame(race="Terran")
        game = Game(maps.load_map(path), seed, sc2api_pb2.RequestCreateGame(), [join_request])
    except HbotError as error:
        assert any(f"a {type_name} at" in str(error) for type_name, *_ in spawns)
        return
    assert game.simulator.states["slot_limit"][0] == 3 + sum(spawn[3] for spawn in spawns)
    game.encoders[1].encode_state()
    hbot.play(hbot.HBot(path, agent="scripted"), path, seed=seed, backend="sim")
