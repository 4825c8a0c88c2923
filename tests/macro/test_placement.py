import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from benchmarks.placement import PlacementGame
from hbot.game.duel import RACES
from hbot.game.ladder_generator import generate_layout
from hbot.game.maps import load_map
from hbot.macro.placement import geometry, get_layout

SEED = 5


def create_game(race):
    return PlacementGame(load_map("Macro").create_solo(race, SEED), race)


@pytest.mark.parametrize("use_wall", [False, True])
@pytest.mark.parametrize("race", RACES)
def test_full_base_is_legal_and_encloses_nothing(race, use_wall):
    assert not create_game(race).fill_bases(3, use_wall, np.random.default_rng(0))


def test_layout_has_the_generated_bases_and_is_shared():
    game, locations = create_game("Terran"), generate_layout(SEED).base_locations
    bases = [*map(tuple, game.layout.bases.tolist())]
    assert sorted(bases) == sorted(locations)
    assert bases[1] == locations[locations.index(bases[0]) + 2]  # The natural expansion.
    game.create_unit("Barracks", game.list_positions("Barracks")[0])
    assert get_layout(game.create_view(), 0) is game.layout


def test_reserved_areas_and_blocked_positions_are_excluded():
    game = create_game("Terran")
    first, second = game.list_positions("SupplyDepot")[:2].tolist()
    game.placer.reserve_area(first, 1)
    game.placer.block_position(*second, until_loop=8)
    assert not {tuple(first), tuple(second)} & {*map(tuple, game.list_positions("SupplyDepot").tolist())}
    game.simulator.advance(game.simulator.all_env_indices, 8)
    assert game.list_positions("SupplyDepot")[0].tolist() == second


def test_host_structures_keep_their_add_on_slots_and_exits():
    game, generator = create_game("Terran"), np.random.default_rng(1)
    for _ in range(4):
        position = game.list_positions("Barracks")[-1] + (0, 1)
        if game.is_legal("Factory", position):
            game.create_unit("Factory", position)
    assert game.tables.unit_type_by_name["Factory"] in game.create_view().units["unit_type"]
    assert not game.fill_bases(3, False, generator)


def test_pylon_repowers_a_structure_first():
    game = create_game("Protoss")
    game.create_unit("Gateway", game.layout.fronts[1])
    game.simulator.advance(game.simulator.all_env_indices, 16)
    assert not len(game.list_positions("Forge"))
    game.create_unit("Pylon", game.list_positions("Pylon")[0])
    game.simulator.advance(game.simulator.all_env_indices, 16)
    assert game.create_view().units["is_powered"].sum() == 1


def test_expansion_with_a_visible_enemy_structure_is_skipped():
    game = create_game("Terran")
    natural, third = game.placer.list_expansions(game.create_view(), 0)[:2]
    game.create_unit("Marine", natural)
    game.create_unit("Pylon", (natural + game.layout.fronts[1]) / 2, owner=2)
    game.simulator.advance(game.simulator.all_env_indices, 16)
    assert game.placer.list_expansions(game.create_view(), 0)[0].tolist() == third.tolist()


def test_warp_and_tumor_positions_are_legal():
    game = create_game("Protoss")
    game.create_unit("Pylon", game.list_positions("Pylon")[0])
    points = game.placer.list_warp_positions(game.create_view(), 0)
    assert [game.is_legal("Zealot", point) for point in points] == [True] * 4
    game = create_game("Zerg")
    points = game.placer.list_tumor_positions(game.create_view(), 0, *game.layout.bases[0], 10)
    assert [game.is_legal("CreepTumorQueen", point) for point in points] == [True] * 4
    assert geometry.compute_distances(points, game.layout.bases[:1]).max() <= 10


@given(arrays(bool, (8, 8), elements=st.sampled_from([True] * 3 + [False]), fill=st.nothing()))
def test_accepted_footprint_adds_no_region(grid):
    box = (3, 2, 5, 4)
    geometry.fill_boxes(grid, [box], True)
    region_count, is_accepted = ndimage.label(grid)[1], geometry.preserves_connectivity(grid, box)
    geometry.fill_boxes(grid, [box], False)
    assert not is_accepted or ndimage.label(grid)[1] == region_count


@pytest.mark.parametrize(("width", "expected"), [(2, False), (3, False), (4, True)])
def test_corridor_must_keep_two_cells(width, expected):
    grid = np.zeros((20, 20), bool)
    grid[:, 8 : 8 + width] = True
    assert geometry.preserves_connectivity(grid, (8, 9, 10, 11)) == expected
