"""The simulator's economy rules, observed through a python-sc2 bot."""

import pytest
from sc2.data import ActionResult
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2
from sc2.unit_command import UnitCommand

from benchmarks.income import measure_mineral_income, measure_vespene_income
from tests.helpers import ALL_UNIT_TYPES, HIGH_MINERALS, format_units_table, run_script, write_map

DEPOT, BARRACKS = UnitTypeId.SUPPLYDEPOT, UnitTypeId.BARRACKS
REAL_INCOME_RANGES = {8: (0.32, 0.36), 12: (0.49, 0.54), 16: (0.62, 0.70), 20: (0.74, 0.79), 24: (0.80, 0.86)}


async def send_action(bot, unit, ability, target=None):
    [result] = await bot.client.actions([UnitCommand(ability, unit, target)], return_successes=True)
    return result


def test_mineral_income_is_monotonic_and_within_real_ranges():
    rates = {worker_count: measure_mineral_income(worker_count, range(2)) for worker_count in range(8, 25, 2)}
    for worker_count, (low, high) in REAL_INCOME_RANGES.items():
        assert low <= rates[worker_count] <= high, rates
    assert list(rates.values()) == sorted(rates.values())


def test_vespene_income_matches_real_rate():
    assert measure_vespene_income() == pytest.approx(0.120, rel=0.05)


def test_illegal_actions_get_real_action_results():
    async def script(bot):
        worker, townhall, free_position = bot.workers.first, bot.townhalls.first, Point2((40, 28))
        build = AbilityId.TERRANBUILD_SUPPLYDEPOT
        assert await send_action(bot, worker, build, free_position) == ActionResult.NotEnoughMinerals
        await bot.client.debug_minerals()
        yield
        assert (
            await send_action(bot, worker, build, townhall.position) == ActionResult.CantBuildLocationInvalid
        )
        assert await send_action(bot, worker, build, Point2((5, 5))) == ActionResult.CantBuildLocationInvalid
        barracks = await send_action(bot, worker, AbilityId.TERRANBUILD_BARRACKS, free_position)
        assert barracks == ActionResult.BuildTechRequirementsNotMet
        assert (
            await send_action(bot, worker, AbilityId.TERRANBUILD_COMMANDCENTER, free_position)
            == ActionResult.NotSupported
        )
        results = [await send_action(bot, townhall, AbilityId.COMMANDCENTERTRAIN_SCV) for _ in range(6)]
        assert results == [ActionResult.Success] * 5 + [ActionResult.QueueIsFull]

    run_script(script)


def test_training_queue_matches_measured_timing_and_waits_for_supply(tmp_path):
    async def script(bot):
        for _ in range(5):
            bot.townhalls.first.train(UnitTypeId.SCV)
        spawn_loops = {}
        while bot.state.game_loop < 1500:
            spawn_loops.setdefault(len(bot.workers), bot.state.game_loop)
            yield
        assert spawn_loops == {12: 0, 13: 272, 14: 543, 15: 814}
        assert len(bot.townhalls.first.orders) == 2

    run_script(script, write_map(tmp_path, 2000, HIGH_MINERALS), game_step=1)


def test_structure_is_paid_on_order_takes_build_time_and_blocks_pathing(tmp_path):
    async def script(bot):
        position, endpoints = Point2((40, 28)), (Point2((38.5, 28)), Point2((41.5, 28)))
        direct_distance, builder = await bot.client.query_pathing(*endpoints), bot.workers.first
        builder.build(DEPOT, position)
        yield
        assert (bot.minerals, len(bot.placeholders), bot.already_pending(DEPOT)) == (4900, 1, 1)
        while not bot.structures(DEPOT):
            yield
        start_loop = bot.state.game_loop
        while not bot.structures(DEPOT).ready:
            assert bot.already_pending(DEPOT) == 1
            yield
        assert bot.state.game_loop - start_loop == 480
        assert bot.supply_cap == 23
        assert bot.workers.by_tag(builder.tag).is_idle
        assert not await bot.can_place_single(DEPOT, position)
        assert await bot.client.query_pathing(*endpoints) > direct_distance + 0.5

    run_script(script, write_map(tmp_path, 2000, HIGH_MINERALS), game_step=1)


def test_diagonally_adjacent_depots_enclose_worker(tmp_path):
    walls = format_units_table("SupplyDepot", (38, 28), (42, 28), (40, 26), (40, 30)) + format_units_table(
        "SCV", (40, 28)
    )

    async def script(bot):
        enclosed_worker = bot.workers.closest_to(Point2((40, 28)))
        enclosed_worker.gather(bot.mineral_field.first)
        for _ in range(40):
            yield
        enclosed_worker = bot.workers.by_tag(enclosed_worker.tag)
        assert enclosed_worker.is_idle
        assert enclosed_worker.distance_to(Point2((40, 28))) < 1.5

    run_script(script, write_map(tmp_path, 2000, extra=walls))


def test_depots_in_mineral_line_reduce_income(tmp_path):
    mineral_totals = []

    async def script(bot):
        while bot.state.game_loop < 3000:
            yield
        mineral_totals.append(bot.minerals)

    remove_inner_workers = (
        "[26.3, 25.5], [26.3, 26.5], [26.3, 27.5], [26.3, 28.5], [26.3, 29.5], [26.3, 30.5],",
        "",
    )
    for depots in ((40, 24), (40, 26), (40, 28), (40, 30)), ((27, 24), (27, 26), (27, 28), (27, 30)):
        run_script(
            script,
            write_map(tmp_path, 4000, remove_inner_workers, extra=format_units_table("SupplyDepot", *depots)),
        )
    assert mineral_totals[1] < 0.85 * mineral_totals[0]


def test_workers_leave_depleted_mineral_fields(tmp_path):
    async def script(bot):
        while len(bot.mineral_field) == 8:
            yield
        yield
        assert not bot.workers.idle
        while bot.mineral_field or any(worker.is_carrying_minerals for worker in bot.workers):
            yield
        assert bot.minerals == 50 + 8 * 42

    run_script(script, write_map(tmp_path, 4000, ('"MineralField"', '"MineralField"\nresource_amount = 42')))


def test_workers_inside_refinery_are_hidden_but_counted(tmp_path):
    async def script(bot):
        await bot.client.debug_create_unit([(UnitTypeId.REFINERY, 1, bot.vespene_geyser.first.position, 1)])
        yield
        for worker in bot.workers[:3]:
            worker.gather(bot.gas_buildings.first)
        worker_counts = set()
        for _ in range(150):
            yield
            worker_counts.add(len(bot.workers))
            assert bot.supply_workers == 12
        assert 11 in worker_counts
        assert bot.gas_buildings.first.assigned_harvesters == 3
        assert bot.vespene == pytest.approx(0.12 * 1100, rel=0.2)

    run_script(
        script,
        write_map(tmp_path, 2000, ALL_UNIT_TYPES, extra=format_units_table("VespeneGeyser", (26.5, 34.5))),
    )


def test_canceling_structure_refunds_three_quarters(tmp_path):
    async def script(bot):
        for worker in bot.workers:
            worker.stop()
        bot.structures(BARRACKS).first(AbilityId.CANCEL)
        yield
        assert (bot.minerals, len(bot.structures(BARRACKS))) == (50 + 113, 0)

    run_script(
        script,
        write_map(tmp_path, 100, extra=format_units_table("Barracks", (40.5, 28.5), keys="progress = 0.5")),
    )
