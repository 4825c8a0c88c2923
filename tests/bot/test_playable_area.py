"""The bot stays inside a mini-game's playable area when the game reports wider grids."""

import numpy as np
import pytest
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.bot import construction
from hbot.bot.observation_adapter import BotObservation
from hbot.bot.playable_area import get_playable_area
from hbot.game import maps
from tests.bot.wide_grids import widen_grids
from tests.helpers import GeneratorBot, ResponseMutatingBackend, write_map

OFFICIAL_MAP_NAMES = [name for name in maps.get_bundled_maps() if maps.load_map(name).official]


def read_first_observation(game_map, mutate_response, read_value):
    results = []

    async def script(bot):
        results.append(read_value(bot))
        yield

    hbot.play(GeneratorBot(script), ResponseMutatingBackend(game_map, mutate_response))
    return results[0]


def read_geometry(bot, game_map=None):
    observation = BotObservation(bot, game_map=game_map)
    placements = list(construction.sites(bot, UnitTypeId.BARRACKS))
    assert placements
    terrain_grid = observation.get_terrain_grid(np.zeros(1, np.intp))
    return observation.player_stats.tolist(), terrain_grid.tolist(), placements


@pytest.mark.parametrize("map_name", OFFICIAL_MAP_NAMES)
def test_wide_grids_do_not_change_observation_or_placements(map_name):
    expected = read_first_observation(map_name, lambda response: None, read_geometry)
    assert read_first_observation(map_name, widen_grids, read_geometry) == expected


def test_hierarchy_map_sets_playable_area_when_game_reports_other_name():
    def widen_and_rename(response):
        widen_grids(response)
        if response.HasField("game_info"):
            response.game_info.map_name = response.game_info.local_map_path = "Unnamed"

    game_map = maps.load_map("BuildMarines")
    actual = read_first_observation(
        "BuildMarines", widen_and_rename, lambda bot: read_geometry(bot, game_map)
    )
    assert actual == read_first_observation("BuildMarines", lambda response: None, read_geometry)


def test_other_map_of_same_size_keeps_its_playable_area(tmp_path):
    path = write_map(tmp_path, 100, ("[20, 19, 46, 37]", "[4, 4, 60, 60]"))
    game_map = maps.load_map("BuildMarines")
    actual = read_first_observation(path, lambda response: None, lambda bot: get_playable_area(bot, game_map))
    assert actual == (4, 4, 60, 60)


def test_placements_exclude_unbuildable_plate():
    *_, (placement, *_) = read_first_observation("BuildMarines", lambda response: None, read_geometry)
    x, y = int(placement.x), int(placement.y)

    def add_plate(response):
        if response.HasField("observation"):
            unit_type = UnitTypeId.UNBUILDABLEPLATESDESTRUCTIBLE.value
            plate = response.observation.observation.raw_data.units.add(
                tag=1, unit_type=unit_type, alliance=3
            )
            plate.pos.x, plate.pos.y = x, y

    *_, placements = read_first_observation("BuildMarines", add_plate, read_geometry)
    assert all(max(abs(other.x - x), abs(other.y - y)) >= 2.5 for other in placements)
