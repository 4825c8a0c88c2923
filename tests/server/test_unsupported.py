"""Actions that the simulator lacks stop the game; actions that the real game rejects are counted."""

import asyncio
from contextlib import suppress

import pytest
from sc2.data import Race
from sc2.dicts.unit_abilities import UNIT_ABILITIES
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.ids.upgrade_id import UpgradeId
from sc2.main import play_from_websocket
from sc2.player import Bot
from sc2.position import Point2
from sc2.protocol import ProtocolError

from hbot import HbotError
from hbot.game import maps
from hbot.game.tables.loader import load_tables
from hbot.launcher import backends
from hbot.launcher.connection_proxy import ConnectionProxy
from hbot.server import unsupported
from hbot.server.protocol_server import InProcessConnection, ProtocolServer
from tests.helpers import (
    ALL_UNIT_TYPES,
    HIGH_MINERALS,
    GeneratorBot,
    format_units_table,
    run_script,
    write_map,
)

FREE_POSITION = Point2((40, 28))
UNITS = format_units_table("Barracks", (42.5, 33.5)) + format_units_table("Marine", (38, 24))
ORBITAL = AbilityId.UPGRADETOORBITAL_ORBITALCOMMAND
LOAD_ALL = AbilityId.LOADALL_COMMANDCENTER


@pytest.fixture
def full_card_map(tmp_path):
    return write_map(tmp_path, 800, HIGH_MINERALS, ALL_UNIT_TYPES, extra=UNITS)


def get_barracks(bot):
    return bot.structures(UnitTypeId.BARRACKS).first


def count_rejections(script, map_path, allow_unsupported=False):
    bot = GeneratorBot(script)
    backend = backends.find_backend(map_path, "sim", allow_unsupported=allow_unsupported)
    player = Bot(Race.Terran, bot)

    async def play_game():
        async with backend.connect(player, 0, False) as connection:
            proxy = ConnectionProxy(connection, backend.max_game_loops, None)
            await play_from_websocket(proxy, player, False, None, should_close=False)
        return proxy.rejected_actions

    rejected_actions = asyncio.run(play_game())
    assert bot.finished
    return rejected_actions


async def order_orbital_and_reactor(bot):
    await bot.client.debug_gas()
    yield
    for _ in range(2):
        bot.townhalls.first(ORBITAL)
        yield
    get_barracks(bot).build(UnitTypeId.BARRACKSREACTOR)
    yield


async def order_load_all_and_spray(bot):
    for _ in range(2):
        bot.townhalls.first(LOAD_ALL)
        yield
    bot.workers.first(AbilityId.EFFECT_SPRAY, FREE_POSITION)
    yield


COMMANDS = {
    "UPGRADETOORBITAL_ORBITALCOMMAND": lambda bot: bot.townhalls.first.build(UnitTypeId.ORBITALCOMMAND),
    "BUILD_REACTOR": lambda bot: get_barracks(bot).build(UnitTypeId.BARRACKSREACTOR),
    "BUILD_TECHLAB_BARRACKS": lambda bot: get_barracks(bot)(AbilityId.BUILD_TECHLAB_BARRACKS),
    "BARRACKSTRAIN_REAPER": lambda bot: bot.train(UnitTypeId.REAPER),
    "TERRANBUILD_FACTORY": lambda bot: bot.workers.first.build(UnitTypeId.FACTORY, FREE_POSITION),
    "LIFT": lambda bot: bot.townhalls.first(AbilityId.LIFT),
    "PATROL": lambda bot: bot.units(UnitTypeId.MARINE).first.patrol(FREE_POSITION),
    "EFFECT_REPAIR": lambda bot: bot.workers.first.repair(bot.townhalls.first),
    "SMART": lambda bot: bot.workers.first.smart(bot.townhalls.first),
}
UNSUPPORTED_COMMANDS = {
    "LOADALL_COMMANDCENTER": lambda bot: bot.townhalls.first(LOAD_ALL),
    "LOADALL": lambda bot: bot.townhalls.first(AbilityId.LOADALL),
    "EFFECT_SPRAY_TERRAN": lambda bot: bot.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, FREE_POSITION),
    "MOVE_MOVE as order 9": lambda bot: [
        bot.workers.first.move(FREE_POSITION.offset((0, index / 4)), queue=True) for index in range(9)
    ],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_terran_command_is_accepted(full_card_map, name):
    async def script(bot):
        await bot.client.debug_gas()
        await bot.client.debug_set_unit_value(bot.townhalls, 2, 1000)
        yield
        COMMANDS[name](bot)
        assert bot.actions
        yield

    assert count_rejections(script, full_card_map) == {}


@pytest.mark.parametrize("name", UNSUPPORTED_COMMANDS)
def test_unsupported_command_raises_error_with_ability_name(full_card_map, name):
    async def script(bot):
        UNSUPPORTED_COMMANDS[name](bot)
        yield

    with pytest.raises(HbotError, match=f"cannot carry out {name}.*allow_unsupported"):
        run_script(script, full_card_map)


def test_autocast_of_repair_raises_error(full_card_map):
    async def script(bot):
        await bot.client.toggle_autocast(bot.workers, AbilityId.EFFECT_REPAIR)
        yield

    with pytest.raises(HbotError, match="autocast of EFFECT_REPAIR"):
        run_script(script, full_card_map)


def test_error_persists_when_bot_catches_it(full_card_map):
    async def script(bot):
        with suppress(HbotError):
            await bot.client.toggle_autocast(bot.workers, AbilityId.EFFECT_REPAIR)
        yield

    with pytest.raises(HbotError, match="EFFECT_REPAIR"):
        run_script(script, full_card_map)


@pytest.mark.parametrize("realtime", [False, True])
def test_error_reaches_plain_python_sc2_client(full_card_map, realtime):
    connection = InProcessConnection(
        ProtocolServer(lambda _: maps.load_map(full_card_map), realtime=realtime)
    )
    player = Bot(Race.Terran, GeneratorBot(order_load_all_and_spray, game_step=1))
    with pytest.raises(ProtocolError, match=LOAD_ALL.name):
        asyncio.run(play_from_websocket(connection, player, realtime, None, should_close=False))


def test_allow_unsupported_counts_actions(full_card_map):
    rejected_actions = count_rejections(order_load_all_and_spray, full_card_map, allow_unsupported=True)
    assert rejected_actions == {LOAD_ALL.name: 2, "EFFECT_SPRAY": 1}


def test_products_outside_allowed_unit_types_are_only_counted(tmp_path):
    map_path = write_map(tmp_path, 800, HIGH_MINERALS, extra=UNITS)
    assert count_rejections(order_orbital_and_reactor, map_path) == {ORBITAL.name: 2, "BUILD_REACTOR": 1}


def test_actions_that_real_game_rejects_are_only_counted(full_card_map):
    async def script(bot):
        marine, barracks = bot.units(UnitTypeId.MARINE).first, get_barracks(bot)
        marine(ORBITAL)  # wrong unit type
        marine(AbilityId.EFFECT_STIM)  # not researched
        barracks.train(UnitTypeId.REAPER)  # no vespene
        barracks.train(UnitTypeId.MARAUDER)  # no tech lab
        bot.workers.first.build(UnitTypeId.BUNKER, bot.townhalls.first.position)  # occupied position
        yield
        await bot.client.debug_kill_unit(barracks)
        yield
        barracks(AbilityId.LIFT)  # dead unit
        bot.townhalls.first(ORBITAL)  # no barracks
        yield

    assert count_rejections(script, full_card_map) == {
        ORBITAL.name: 2,
        "EFFECT_STIM": 1,
        "BARRACKSTRAIN_REAPER": 1,
        "BARRACKSTRAIN_MARAUDER": 1,
        "TERRANBUILD_BUNKER": 1,
        "LIFT": 1,
    }


def test_unaffordable_action_is_only_counted(tmp_path):
    async def script(bot):
        bot.townhalls.first(ORBITAL)
        yield

    assert count_rejections(script, write_map(tmp_path, 800, ALL_UNIT_TYPES, extra=UNITS)) == {
        ORBITAL.name: 1
    }


def test_repeats_of_last_queued_order_are_only_counted(full_card_map):
    async def script(bot):
        for _ in range(10):
            bot.units(UnitTypeId.MARINE).first.move(FREE_POSITION, queue=True)
        yield

    assert count_rejections(script, full_card_map) == {"MOVE_MOVE": 2}


def test_game_data_covers_types_that_map_forbids():
    async def script(bot):
        for item in (UnitTypeId.SIEGETANK, UnitTypeId.ORBITALCOMMAND, UpgradeId.STIMPACK):
            assert not bot.can_afford(item)
        assert bot.can_afford(AbilityId.CALLDOWNMULE_CALLDOWNMULE)
        assert bot.already_pending_upgrade(UpgradeId.STIMPACK) == 0
        bot.workers.first.patrol(FREE_POSITION)
        yield
        assert len(bot.workers.filter(lambda worker: worker.is_using_ability(AbilityId.PATROL))) == 1

    run_script(script)


def test_missing_game_data_is_reported_as_simulator_limit():
    async def script(bot):
        bot.can_afford(UnitTypeId.GOLIATH)
        yield

    with pytest.raises(HbotError, match=r"simulator has no game data for UnitTypeId\.GOLIATH"):
        run_script(script)


def test_other_key_errors_pass_through():
    async def script(bot):
        yield {}[UnitTypeId.SIEGETANK.value]

    with pytest.raises(KeyError):
        run_script(script)


def test_late_action_error_is_counted(full_card_map):
    async def script(bot):
        bot.workers[0].build(UnitTypeId.SUPPLYDEPOT, FREE_POSITION)
        bot.workers[1].build(UnitTypeId.SUPPLYDEPOT, FREE_POSITION.offset((1, 0)))
        while not bot.state.action_errors:
            yield

    assert count_rejections(script, full_card_map) == {"TERRANBUILD_SUPPLYDEPOT": 1}


def test_queries_answer_for_all_structures_and_unsupported_abilities(full_card_map):
    async def script(bot):
        positions = [Point2((x + 0.5, y + 0.5)) for x in range(0, 64, 2) for y in range(0, 64, 2)]
        for unit_type, same_size in (("FACTORY", "BARRACKS"), ("MISSILETURRET", "SUPPLYDEPOT")):
            expected = await bot.can_place(UnitTypeId[same_size], positions)
            assert await bot.can_place(UnitTypeId[unit_type], positions) == expected
            assert set(expected) == {False, True}
        [available] = await bot.get_available_abilities([bot.townhalls.first])
        assert {ORBITAL, LOAD_ALL} <= set(available)
        assert AbilityId.UPGRADETOPLANETARYFORTRESS_PLANETARYFORTRESS not in available
        yield

    run_script(script, full_card_map)


def test_every_ability_of_simulated_unit_types_is_in_tables_or_is_spray():
    tables = load_tables()
    known_ids = {ability[key] for ability in tables.abilities.values() for key in ("api_id", "generic_id")}
    known_ids |= set(unsupported.SPRAY_BY_UNIT_TYPE.values())
    command_cards = [UNIT_ABILITIES.get(UnitTypeId(api_id), ()) for api_id in tables.unit_type_by_api_id]
    missing = {ability.name for card in command_cards for ability in card if ability.value not in known_ids}
    # python-sc2 still lists these abilities of removed units and upgrades.
    assert missing == {"RESEARCH_RAVENCORVIDREACTOR", "BURROWDOWN_INFESTORTERRAN", "BURROWUP_INFESTORTERRAN"}
