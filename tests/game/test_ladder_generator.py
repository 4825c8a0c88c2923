"""The generated terrain, as python-sc2 analyzes it."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import raw_pb2, sc2api_pb2
from sc2.bot_ai import BotAI
from sc2.game_info import GameInfo
from sc2.position import Point2
from scipy import ndimage

from hbot.game.image_data import encode_image_data
from hbot.game.ladder_generator import generate_layout
from hbot.game.rules import PATHABLE, get_footprint_slices
from hbot.game.unit_catalog import get_catalog

SEEDS = st.integers(-(2**63), 2**64)


def get_units(layout):
    return [
        (get_catalog()[table.unit_type], *point)
        for table in layout.neutral_units
        for point in table.positions
    ]


def get_free_grids(layout):
    """Return the pathable and the placeable cells, after checking that every unit stands on free cells."""
    pathable, placeable = layout.terrain.cells & PATHABLE != 0, layout.terrain.placement_grid.copy()
    for entry, x, y in get_units(layout):
        footprint = get_footprint_slices(x, y, entry.width, entry.height)
        assert placeable[footprint].all()
        pathable[footprint] = placeable[footprint] = False
    return pathable, placeable


def create_bot(layout, start_location):
    """Return a bot that has analyzed the layout as it does in its first step."""
    terrain, response, bot = layout.terrain, sc2api_pb2.ResponseGameInfo(), BotAI()
    start_raw, area = response.start_raw, response.start_raw.playable_area
    start_raw.pathing_grid.CopyFrom(encode_image_data(get_free_grids(layout)[0]))
    start_raw.placement_grid.CopyFrom(encode_image_data(terrain.placement_grid))
    start_raw.terrain_height.CopyFrom(encode_image_data(terrain.heights))
    area.p0.x, area.p0.y, area.p1.x, area.p1.y = terrain.playable_area
    bot._initialize_variables()
    bot.game_info = GameInfo(response)
    bot.game_info.player_start_location = Point2(start_location)
    bot.game_info.map_ramps, _ = bot.game_info._find_ramps_and_vision_blockers()
    bot.resources = [
        Resource(name=entry.name, position=Point2((x, y)), _proto=raw_pb2.Unit(unit_type=entry.api_id))
        for entry, x, y in get_units(layout)
        if entry.resource_amount
    ]
    return bot


class Resource(SimpleNamespace):
    def distance_to(self, other):
        return self.position.distance_to(other.position)


def are_connected(pathable, *points):
    labels, _ = ndimage.label(pathable)
    return len({labels[int(y), int(x)] for x, y in points} - {0}) == 1


def place_structures(layout, structures):
    """Return the pathable cells after placing each (position, size)."""
    pathable, placeable = get_free_grids(layout)
    for (x, y), size in structures:
        footprint = get_footprint_slices(x, y, size, size)
        assert placeable[footprint].all()
        pathable[footprint] = placeable[footprint] = False
    return pathable


@settings(max_examples=60)
@given(SEEDS)
def test_layout_is_point_symmetric_and_connected(seed):
    layout = generate_layout(seed)
    terrain, (height, width) = layout.terrain, layout.terrain.cells.shape
    for grid in terrain.cells, terrain.heights, terrain.placement_grid:
        assert (grid == grid[::-1, ::-1]).all()
    units = {(entry.name, x, y) for entry, x, y in get_units(layout)}
    assert units == {(name, width - x, height - y) for name, x, y in units}
    assert len(layout.base_locations) >= 12

    pathable = place_structures(layout, [(location, 5) for location in layout.base_locations])
    assert ndimage.label(pathable)[1] == 1
    main, _, natural, _, _, _, third, *_ = (terrain.heights[int(y), int(x)] for x, y in layout.base_locations)
    assert (main - natural, natural - third) == (16, 16)
    heights = np.where(pathable, terrain.heights, np.nan)
    assert max(np.nanmax(np.abs(np.diff(heights, axis=axis))) for axis in (0, 1)) == 2


def test_layout_depends_only_on_seed():
    grids = [generate_layout(seed).terrain.cells.tobytes() for seed in (*range(10), 0)]
    assert len(set(grids)) == 10 and grids[0] == grids[-1]


@pytest.mark.parametrize("seed", range(6))
def test_python_sc2_finds_every_base(seed):
    layout = generate_layout(seed)
    bot = create_bot(layout, layout.start_locations[0])
    bot._find_expansion_locations()
    assert sorted(bot._expansion_positions_list) == sorted(layout.base_locations)
    for location in layout.base_locations:
        amounts = [
            entry.resource_amount
            for entry, x, y in get_units(layout)
            if bot._resource_location_to_expansion_position_dict.get(Point2((x, y))) == {Point2(location)}
        ]
        assert sorted(amounts) == [900] * 4 + [1800] * 4 + [2250] * 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("side", [0, 1])
def test_python_sc2_walls_close_main_ramp(seed, side):
    layout = generate_layout(seed)
    main, natural = layout.base_locations[side], layout.base_locations[2 + side]
    bot = create_bot(layout, main)
    ramp = bot.main_base_ramp
    assert (ramp.size, len(ramp.upper), len(bot.game_info.map_ramps)) == (16, 2, 6)
    assert are_connected(get_free_grids(layout)[0], main, natural)

    depots = [(position, 2) for position in ramp.corner_depots]
    barracks = ramp.barracks_correct_placement
    for structures in (
        [(ramp.depot_in_middle, 2)],
        [(ramp.barracks_in_middle, 3)],
        [(barracks, 3), (barracks.offset((2.5, -0.5)), 2)],
    ):
        assert not are_connected(place_structures(layout, depots + structures), main, natural)

    structures = [(ramp.protoss_wall_pylon, 2), *((position, 3) for position in ramp.protoss_wall_buildings)]
    pathable = place_structures(layout, structures)
    assert are_connected(pathable, main, natural)
    pathable[get_footprint_slices(*ramp.protoss_wall_warpin, 1, 1)] = False
    assert not are_connected(pathable, main, natural)
