"""The observation's fields, compared with the protocol's definitions and captures of the real game."""

import lzma

import pytest
from s2clientprotocol import raw_pb2, sc2api_pb2
from sc2.data import Race
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

from tests.helpers import (
    ALL_UNIT_TYPES,
    CAPTURE,
    HIGH_MINERALS,
    format_units_table,
    needs_capture,
    run_script,
    write_map,
)

FREE_POSITION = Point2((40, 28))
RECENT_CAPTURE = CAPTURE.parent / "full-game" / "aie-capture" / "PylonAIE.observation.pb.xz"
needs_recent_capture = pytest.mark.skipif(
    not RECENT_CAPTURE.is_file(), reason="the real game's capture is not available"
)


def load_observation(path):
    return sc2api_pb2.ResponseObservation.FromString(lzma.decompress(path.read_bytes())).observation


def get_first_observation(game_map):
    observations = []

    async def script(bot):
        observations.append(bot.state.observation)
        yield

    run_script(script, game_map)
    return observations[0]


def get_nonzero_fields(message):
    fields = {
        field.name: get_nonzero_fields(value) if field.message_type else value
        for field, value in message.ListFields()
    }
    return {name: value for name, value in fields.items() if value}


def find_mineral_field(observation, display_type):
    return next(
        unit
        for unit in observation.raw_data.units
        if (unit.unit_type, unit.display_type) == (UnitTypeId.MINERALFIELD.value, display_type)
    )


@pytest.fixture
def fog_map(tmp_path):
    distant_field = format_units_table("MineralField", (44, 35.5))
    return write_map(tmp_path, 80, ("minerals = 50", "minerals = 50\nfog = true"), extra=distant_field)


@needs_capture
def test_initial_score_details_match_capture():
    expected = load_observation(CAPTURE / "observation.pb.xz").score.score_details
    actual = get_first_observation("BuildMarines").score.score_details
    assert get_nonzero_fields(actual) == get_nonzero_fields(expected)


def test_spending_follows_orders_and_refunds_and_excludes_cheats():
    async def script(bot):
        bot.train(UnitTypeId.SCV)
        yield
        score = bot.state.score
        assert (score.spent_minerals, score.food_used_economy, score.total_value_units) == (50, 13, 600)
        await bot.client.debug_all_resources()
        yield
        assert (bot.state.score.spent_minerals, bot.state.score.spent_vespene) == (50, 0)
        bot.townhalls.first(AbilityId.CANCEL_LAST)
        yield
        assert (bot.state.score.spent_minerals, bot.state.score.food_used_economy) == (0, 12)

    run_script(script)


@pytest.mark.parametrize("game_step", [8, 336])
def test_collection_rate_estimates_income_per_minute(game_step):
    async def script(bot):
        while bot.state.game_loop < 672:
            yield
        initial_minerals, rates = bot.minerals, []
        while bot.state.game_loop < 672 + 1344:
            yield
            rates.append(bot.state.score.collection_rate_minerals)
        assert sum(rates) / len(rates) == pytest.approx(bot.minerals - initial_minerals, rel=0.05)
        assert min(rates) > 500
        for worker in bot.workers:
            worker.stop()
        while bot.state.game_loop < 2700:
            yield
        assert bot.state.score.collection_rate_minerals == 0

    run_script(script, game_step=game_step)


def test_vespene_has_its_own_collection_rate(tmp_path):
    async def script(bot):
        bot.workers.first.build_gas(bot.vespene_geyser.first)
        while bot.vespene < 12:
            yield
        score = bot.state.score
        assert (score.collected_vespene, score.spent_vespene) == (12, 0)
        assert 0 < score.collection_rate_vespene < 100

    geyser = format_units_table("VespeneGeyser", (37.5, 28.5))
    run_script(script, write_map(tmp_path, 1600, HIGH_MINERALS, ALL_UNIT_TYPES, extra=geyser))


def test_values_count_completed_and_living_units(tmp_path):
    async def script(bot):
        bot.structures(UnitTypeId.BARRACKS).first.train(UnitTypeId.MARINE)
        bot.workers.first.build(UnitTypeId.SUPPLYDEPOT, FREE_POSITION)
        while not bot.structures.not_ready:
            yield
        score = bot.state.score
        assert (score.total_value_structures, score.total_value_units, score.food_used_army) == (550, 600, 1)
        assert (score.used_minerals_economy, score.used_minerals_technology) == (1100, 150)
        while bot.structures.not_ready:
            yield
        await bot.client.debug_kill_unit(bot.units(UnitTypeId.MARINE))
        yield
        score = bot.state.score
        assert (score.total_value_structures, score.total_value_units, score.food_used_army) == (650, 650, 0)
        assert (score.used_minerals_army, score.total_used_minerals_army) == (0, 50)

    barracks = format_units_table("Barracks", (42.5, 33.5))
    run_script(script, write_map(tmp_path, 1600, HIGH_MINERALS, extra=barracks))


def test_idle_times_accumulate_per_unit():
    async def script(bot):
        for worker in bot.workers[:3]:
            worker.stop()
        yield
        assert (bot.state.score.idle_worker_time, bot.state.score.idle_production_time) == (6, 2)
        bot.train(UnitTypeId.SCV)
        yield
        assert (bot.state.score.idle_worker_time, bot.state.score.idle_production_time) == (12, 2)

    run_script(script, game_step=32)


def test_map_with_enemy_starts_lists_opponent(tmp_path):
    races = []

    async def script(bot):
        races.append(bot.enemy_race)
        yield

    run_script(
        script, write_map(tmp_path, 80, ("minerals = 50", "start_locations = [[30.5, 27.5], [42.5, 33.5]]"))
    )
    run_script(script)
    assert races == [Race.Zerg, None]


@needs_recent_capture
def test_snapshot_has_same_fields_as_capture(fog_map):
    expected, actual = (
        get_nonzero_fields(find_mineral_field(observation, raw_pb2.Snapshot))
        for observation in (load_observation(RECENT_CAPTURE), get_first_observation(fog_map))
    )
    assert actual | {"tag": 0, "pos": 0} == expected | {"tag": 0, "pos": 0}


def test_snapshot_hides_health_and_contents_until_scouted(fog_map):
    async def script(bot):
        position = Point2((44, 35.5))
        field = bot.mineral_field.closest_to(position)
        assert (field.is_snapshot, field.health_max, field.mineral_contents) == (True, 0, 0)
        await bot.client.debug_create_unit([(UnitTypeId.MARINE, 1, Point2((44, 32)), 1)])
        yield
        field = bot.mineral_field.closest_to(position)
        assert (field.is_visible, field.health_percentage, field.mineral_contents) == (True, 1, 1800)

    run_script(script, fog_map)


@needs_recent_capture
def test_mineral_field_health_matches_capture():
    expected, actual = (
        find_mineral_field(observation, raw_pb2.Visible)
        for observation in (load_observation(RECENT_CAPTURE), get_first_observation("BuildMarines"))
    )
    assert (actual.health, actual.health_max) == (expected.health, expected.health_max)
