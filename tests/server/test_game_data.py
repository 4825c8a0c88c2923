"""The response to `data`, compared with a capture of the real game."""

import lzma

import pytest
from s2clientprotocol import common_pb2, sc2api_pb2

from hbot.game.tables.loader import load_tables
from hbot.server.game_data_response import build_response_data
from tests.server.test_observation import RECENT_CAPTURE, needs_recent_capture

UNIT_FIELDS = ("name", "mineral_cost", "vespene_cost", "food_required", "food_provided", "movement_speed")
UNIT_FIELDS += ("build_time", "ability_id")


def get_weapon_values(unit):
    return [value for weapon in unit.weapons for value in (weapon.damage, weapon.range, weapon.speed)]


@needs_recent_capture
def test_game_data_matches_capture():
    tables = load_tables()
    data = build_response_data(tables)
    captured = sc2api_pb2.ResponseData.FromString(
        lzma.decompress(RECENT_CAPTURE.with_name("data.pb.xz").read_bytes())
    )
    for actual in data.units:
        expected = captured.units[actual.unit_id]
        if not expected.available or actual.unit_id not in tables.unit_type_by_api_id:
            continue  # A ladder game has no mineral shards.
        assert get_weapon_values(actual) == pytest.approx(get_weapon_values(expected)), actual.name
        for field in UNIT_FIELDS + ("armor", "sight_range") * (actual.race != common_pb2.NoRace):
            assert getattr(actual, field) == pytest.approx(getattr(expected, field)), (actual.name, field)
    for actual in data.abilities:
        expected = captured.abilities[actual.ability_id]
        for field in ("target", "remaps_to_ability_id", "footprint_radius"):
            assert getattr(actual, field) == getattr(expected, field), (actual.friendly_name, field)
