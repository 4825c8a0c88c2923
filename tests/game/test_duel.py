from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hbot.errors import HbotError
from hbot.game import maps
from tests.helpers import format_units_table, write_map

MELEE = maps.load_map("Melee")
EXPECTED_UNITS = {
    "Terran": {"CommandCenter": 1, "SCV": 12},
    "Zerg": {"Hatchery": 1, "Drone": 12, "Larva": 3, "Overlord": 1},
    "Protoss": {"Nexus": 1, "Probe": 12},
}
RACES = st.sampled_from(list(EXPECTED_UNITS))


def count_types(game_map, owner):
    unit_types = game_map.spawns["unit_type"][game_map.spawns["owner"] == owner]
    return Counter(game_map.tables.unit_type_names[unit_type] for unit_type in unit_types)


@settings(max_examples=20)
@given(st.integers(-(2**63), 2**64), RACES, RACES)
def test_melee_gives_both_players_symmetric_initial_units(seed, first_race, second_race):
    duel = MELEE.create_duel(seed, [first_race, second_race.lower()])
    assert (duel.max_game_loops, duel.fog, duel.victory, duel.minerals) == (
        60480,
        True,
        "structures",
        (50, 50),
    )
    assert [count_types(duel, owner) for owner in (1, 2)] == [
        EXPECTED_UNITS[first_race],
        EXPECTED_UNITS[second_race],
    ]
    assert [duel.get_enemy_start_locations(player)[0] for player in (2, 1)] == [*duel.player_start_locations]

    rows, size = duel.spawns[duel.spawns["gather"] != 0], np.array(duel.terrain.cells.shape[::-1])
    first, second = (
        np.stack([np.stack([own["x"][:, 0], own["y"][:, 0]], 1), own["gather_position"]])
        for own in (rows[rows["owner"] == owner] for owner in (1, 2))
    )
    assert (first + second == size).all()
    assert sorted(Counter(map(tuple, first[1, 1:])).values()) == [1] * 4 + [2] * 4


def test_seed_selects_terrain_unless_generator_seed_is_set(tmp_path):
    extra = format_units_table("XelNagaTower", (70, 20)) + format_units_table("Marine", (70, 24))
    fixed_map = maps.load_map(
        write_map(tmp_path, 80, ("\ngenerator =", "\ngenerator_seed = 3\ngenerator ="), base="Melee")
    )
    for game_map, expected_count in (MELEE, 8), (fixed_map, 1):
        duels = [game_map.create_duel(seed, ["Terran"] * 2) for seed in range(8)]
        assert len({duel.terrain.cells.tobytes() for duel in duels}) == expected_count
    assert len({duel.player_start_locations for duel in duels}) == 2 and duels[0].max_game_loops == 80

    duel = maps.load_map(write_map(tmp_path, 80, extra=extra, base="Melee")).create_duel(1, ["Terran"] * 2)
    assert count_types(duel, 0)["XelNagaTower"] == 2 and count_types(duel, 1) == EXPECTED_UNITS["Terran"]


def test_melee_without_opponent_is_one_terran_base():
    assert (count_types(MELEE, 1), count_types(MELEE, 2)) == (EXPECTED_UNITS["Terran"], {})
    assert MELEE.victory == "none" and len(MELEE.get_enemy_start_locations()) == 1


def test_duel_uses_every_start_location_and_keeps_neutral_units(tmp_path):
    locations = [(30.5, 27.5), (41.5, 23.5), (41.5, 32.5)]
    game_map = maps.load_map(
        write_map(tmp_path, 80, ("minerals = 50", f"start_locations = {[*map(list, locations)]}"))
    )
    duels = [game_map.create_duel(seed, ["Zerg", "Protoss"]) for seed in range(40)]
    assert len({duel.player_start_locations for duel in duels}) == 6
    duel = duels[0]
    assert [count_types(duel, owner) for owner in range(3)] == [
        {"MineralField": 8},
        EXPECTED_UNITS["Zerg"],
        EXPECTED_UNITS["Protoss"],
    ]
    assert {*duel.get_enemy_start_locations(2)} == {*locations} - {duel.player_start_locations[1]}


@pytest.mark.parametrize(
    ("keys", "races", "expected"),
    [
        ("", ["Terran", "Zerg"], "fewer than two start_locations"),
        (
            "start_locations = [45, 30]",
            ["Terran", "Zerg"],
            r"start location \[45.0, 30.0\] is too close to the edge",
        ),
        ("start_locations = [40, 30]", ["Terran", "Random"], "unknown race 'Random'"),
        ("start_locations = [40, 30]", ["Terran"], "two races, not 1"),
    ],
)
def test_invalid_duel_is_rejected(keys, races, expected, tmp_path):
    game_map = maps.load_map(write_map(tmp_path, 80, ("minerals = 50", keys)))
    with pytest.raises(HbotError, match=expected):
        game_map.create_duel(0, races)
