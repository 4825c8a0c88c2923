import numpy as np
import pytest
from sc2.game_data import Cost
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from benchmarks.fault_injection import LatencyBackend
from hbot.bot.full_game.bot_view import BotView
from hbot.envs.macro_games import MacroGames
from hbot.game.maps import load_map
from hbot.game.player_view import VIEW_UNIT
from hbot.game.tables.records import ENEMY, NEUTRAL, OWN
from hbot.macro.agents import load_macro_agent
from hbot.macro.catalog import get_catalog
from hbot.macro.placement import get_layout
from hbot.replay.format import load_replay
from hbot.sim.simulator_view import SimulatorView
from tests.helpers import run_script

GOALS = {
    "Terran": hbot.Goal(workers=15, units={"Marine": 1}, structures={"BarracksReactor": 1}, wall=True),
    "Zerg": hbot.Goal(workers=15, units={"Zergling": 2, "Queen": 1, "Baneling": 1}),
    "Protoss": hbot.Goal(workers=16, structures={"Assimilator": 1}, units={"Zealot": 1}, wall=True),
}


def load_macro(goal=GOALS["Terran"], **arguments):
    return hbot.Hierarchy.load("Macro", goal=goal, agent="scripted", **arguments)


def list_abilities(bot):
    return [command.ability for command in bot.actions]


@pytest.mark.parametrize("race", GOALS)
def test_plug_in_has_the_views_and_the_result_of_the_batched_route(race):
    agent = load_macro_agent(race, "scripted")
    games, views = MacroGames.from_seeds(load_map("Macro"), agent, range(3, 4), GOALS[race]), {}
    observe = games.observe

    def record_view(env_indices):
        view = SimulatorView(games.simulator, env_indices)
        tables = [view.read_units(alliance) for alliance in (OWN, ENEMY, NEUTRAL)]
        views.setdefault(int(view.players["game_loop"][0]), (view.players, tables, view.read_creep(0)))
        return observe(env_indices)

    games.observe = record_view
    goal_loops = games.play_to_goals(agent.controller)

    class ComparingBot(hbot.HBot):
        async def on_step(self, iteration):
            if iteration % 8 == 0:
                (players, tables, creep), view = views[self.state.game_loop], BotView(self)
                assert view.players == players
                assert np.array_equal(view.read_creep(0) & view.read_visibility(0), creep)
                for alliance, expected in zip((OWN, ENEMY, NEUTRAL), tables, strict=True):
                    actual, expected = (
                        np.sort(table, order="tag") for table in (view.read_units(alliance), expected)
                    )
                    for name in VIEW_UNIT.names:
                        np.testing.assert_allclose(actual[name], expected[name], atol=1e-3, err_msg=name)
            await super().on_step(iteration)

    result = hbot.play(ComparingBot(load_macro(GOALS[race])), "Macro", race=race, seed=3)
    assert (result.score, result.outcome) == (games.compute_scores(goal_loops)[0], "Victory")
    assert not result.rejected_actions


@pytest.mark.parametrize("race", GOALS)
def test_scripted_options_reach_the_goal_with_late_and_lost_commands(race):
    options = {option.family: "scripted" for option in get_catalog(race).options[1:]}
    bot = hbot.HBot(load_macro(GOALS[race], options=options))
    assert hbot.play(bot, LatencyBackend(load_map("Macro"), 0.2), race=race, seed=3).outcome == "Victory"
    assert bot.supply_workers == GOALS[race].workers  # No command was duplicated.


def test_layout_equals_that_of_python_sc2():
    async def script(bot):
        layout, ramp = get_layout(BotView(bot), 0), bot.main_base_ramp
        assert sorted(map(tuple, layout.bases.tolist())) == sorted(bot.expansion_locations_list)
        for race, expected in (
            ("Terran", [*ramp.corner_depots, ramp.barracks_correct_placement]),
            ("Protoss", [ramp.protoss_wall_pylon, *ramp.protoss_wall_buildings]),
        ):
            actual = {(round(x, 3), round(y, 3)) for _, x, y in layout.get_wall(race)}
            assert actual == {(round(x, 3), round(y, 3)) for x, y in expected}
        yield

    run_script(script, "Macro")


def test_host_limits_are_respected():
    async def script(bot):
        macro = load_macro(hbot.Goal(workers=30, structures={"EngineeringBay": 3}))
        assert isinstance(macro, hbot.Hierarchy)
        assert not await macro.step(bot, reserve=Cost(1, 0))
        yield
        # python-sc2 deducts nothing for this form of a command.
        bot.townhalls.first(AbilityId.COMMANDCENTERTRAIN_SCV)
        assert not await macro.step(bot)
        await bot.client.debug_all_resources()
        yield
        await macro.step(bot, units=[])
        assert {command.unit.type_id for command in bot.actions} <= {UnitTypeId.COMMANDCENTER}
        yield
        macro.disable_options("build")
        await macro.step(bot)
        assert AbilityId.TERRANBUILD_ENGINEERINGBAY not in list_abilities(bot)
        yield
        macro.enable_options("Build")
        macro.reserve_area(bot.start_location, 24)
        await macro.step(bot)
        sites = [
            command.target
            for command in bot.actions
            if command.ability == AbilityId.TERRANBUILD_ENGINEERINGBAY
        ]
        assert len(set(sites)) == 3
        assert all(max(map(abs, site - bot.start_location)) >= 13.5 for site in sites)

    run_script(script, "Macro", game_step=16)


def test_worker_distribution_can_be_left_to_the_host():
    async def script(bot):
        macro = load_macro(hbot.Goal())
        macro.distributes_workers = False
        bot.workers.first.stop()
        yield
        assert not await macro.step(bot)
        assert (macro.is_goal_reached, macro.goal_loop) == (True, 16)
        yield
        macro.distributes_workers, macro.goal = True, hbot.Goal(workers=13)
        await macro.step(bot)
        assert set(list_abilities(bot)) == {AbilityId.HARVEST_GATHER, AbilityId.COMMANDCENTERTRAIN_SCV}
        assert macro.goal_loop is None

    run_script(script, "Macro", game_step=16)


def test_controller_selects_a_new_option_and_then_the_default():
    class Scout(hbot.Option):
        async def step(self, bot):
            return bool(bot.workers.first.move(bot.game_info.map_center))

    class Opening(hbot.Controller):
        def select_option(self, bot, available):
            return "Scout" if "Scout" in available else super().select_option(bot, available)

    async def script(bot):
        await load_macro(hbot.Goal(workers=13), options={"Scout": Scout}, controller=Opening).step(bot)
        assert list_abilities(bot) == [AbilityId.MOVE_MOVE, AbilityId.COMMANDCENTERTRAIN_SCV]
        yield

    run_script(script, "Macro", game_step=16)


def test_view_tolerates_unknown_ids_and_reads_speed_mining_as_harvesting():
    async def script(bot):
        unknown, busy, miner = (worker._proto for worker in bot.workers[:3])
        unknown.unit_type, busy.orders[0].ability_id = 9999, 9999
        miner.orders.add().CopyFrom(miner.orders[0])
        miner.orders[0].ability_id = AbilityId.MOVE_MOVE.value
        view = BotView(bot)
        assert unknown.tag not in view.index_by_tag
        names = [
            (row["order_count"], get_catalog("Terran").tables.ability_names[row["abilities"][0]])
            for row in (view.units[view.index_by_tag[unit.tag]] for unit in (busy, miner))
        ]
        assert names == [(1, "SMART"), (1, "HARVEST_GATHER_SCV")]
        yield

    run_script(script, "Macro")


def test_mini_game_agent_keeps_add_on_slots_the_wall_and_reserved_areas_free():
    async def script(bot):
        macro, ramp = hbot.Hierarchy.load("BuildMarines", agent="scripted"), bot.main_base_ramp
        macro.reserve_area(center := bot.start_location.towards(ramp.top_center, 6), 4)
        await bot.client.debug_all_resources()
        while bot.structures(UnitTypeId.BARRACKS).amount < 4:
            await macro.step(bot)
            yield
        slots = [structure.add_on_position for structure in bot.structures(UnitTypeId.BARRACKS)]
        assert all(await bot.can_place(UnitTypeId.SUPPLYDEPOT, [*slots, *ramp.corner_depots, center]))

    run_script(script, "Macro", game_step=16)


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: load_macro(goal=3), "goal must be"),
        (lambda: load_macro(options={"Attack": "scripted"}), "no controller can select"),
        (lambda: load_macro(settings={"controller": "random"}), "settings has no effect"),
        (lambda: load_macro().disable_options("Mining"), "unknown option"),
        (lambda: load_macro().reserve_area("here", 3), "center must be"),
        (lambda: load_macro().reserve_area((5, 5), 0), "size must be"),
        (lambda: hbot.Hierarchy.load(agent="scripted", goal=hbot.Goal()), "takes no goal"),
    ],
)
def test_invalid_argument_raises(create, message):
    with pytest.raises(hbot.HbotError, match=message):
        create()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": None}, "has no goal"),
        ({"goal": GOALS["Zerg"]}, "Terran cannot produce"),
        ({"options": {"TrainDrone": "scripted"}}, "no effect for Terran"),
    ],
)
def test_first_step_rejects_what_the_race_cannot_use(arguments, message):
    async def script(bot):
        with pytest.raises(hbot.HbotError, match=message):
            await load_macro(**arguments).step(bot)
        yield

    run_script(script, "Macro")


def test_copied_option_replaces_one_option_and_is_recorded(cli, tmp_path):
    assert "--map Macro" in cli("options", "new", "trainscv", "--out", "custom.py").stdout
    bot = hbot.HBot(load_macro(hbot.Goal(workers=13), options={"TrainSCV": "custom.py:MyTrainSCV"}))
    [player] = load_replay(hbot.play(bot, "Macro", replays=tmp_path).replay).players
    assert player.options[player.decisions[0]["choice"] - 1]["name"] == "TrainSCV"
    assert player.goals[0]["text"].startswith("13 workers")
