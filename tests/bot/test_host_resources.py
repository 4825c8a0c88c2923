"""The plug-in leaves the host bot its minerals, gas workers, mineral walls and torch threads."""

import numpy as np
import pytest
import torch
from s2clientprotocol import raw_pb2
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.agents import model_loading
from hbot.agents.controllers import RandomController, SingleOptionController
from hbot.agents.option_executor import OptionExecutor
from hbot.bot.agent_factory import build_agent
from hbot.bot.observation_adapter import BotObservation
from hbot.encoders.spending import is_purchase_usable
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.game import ability_types, maps, unit_types
from hbot.game.observation import create_actions
from hbot.game.player_stats import PLAYER_STATS
from tests.bot.test_hierarchy import Host
from tests.helpers import (
    ALL_UNIT_TYPES,
    HIGH_MINERALS,
    ResponseMutatingBackend,
    format_units_table,
    run_script,
    write_map,
)

AGENTS = ["options", "scripted", "hdqn", "random"]
WIDE_PLAYABLE_AREA = ("[20, 19, 46, 37]", "[2, 2, 62, 62]")
GAS_UNITS = (
    format_units_table("VespeneGeyser", (33.5, 34.5))
    + format_units_table("Refinery", (33.5, 34.5))
    + format_units_table("SCV", (35, 31), (36, 31), (37, 31))
)


def create_depots(count):
    return format_units_table("SupplyDepot", *[(4 + 2 * index, 58) for index in range(count)])


def run_batch(path, agent, prepare=None):
    """Yield the actions of the first 60 steps. `flat` is an untrained network."""
    game_map = maps.load_map(path)
    if agent == "flat":
        torch.manual_seed(0)
        controller = SingleOptionController(maps.FLAT)
        options = [
            model_loading.create_learned_option(
                game_map, game_map.flat_option, {}, model_loading.UserClasses()
            )
        ]
    else:
        _, controller, options, *_ = build_agent(game_map, agent)
    if agent == "options":
        controller = RandomController()  # So that every learned option runs often.
    env = OptionVectorEnv([game_map], range(2), options, np.random.default_rng(0))
    executor, env_indices = env.executor, env.simulator.all_env_indices
    if prepare:
        prepare(env.simulator)
    for _ in range(60):
        obs = env.get_controller_observation()
        selected_actions = executor.query_controller(controller, obs).actions
        executor.start_options(env_indices, 0 * env_indices, selected_actions, obs.player_stats["loop"])
        yield (actions := executor.step_options(env.simulator, env_indices))
        env.run_actions(env_indices, actions, 1)


@pytest.mark.parametrize(
    ("ability", "statistics", "expected"),
    [
        (ability_types.BUILD_DEPOT, {"supply_cap": 199}, True),
        (ability_types.BUILD_DEPOT, {"supply_cap": 200}, False),
        (ability_types.BUILD_DEPOT, {"supply_cap": 192, "depots_coming": 1}, False),
        (ability_types.BUILD_DEPOT, {"supply_cap": 185, "halls_coming": 1}, False),
        (ability_types.BUILD_DEPOT, {"supply_cap": 192, "depots_progress": 0.5}, True),  # abandoned
        (ability_types.BUILD_BARRACKS, {"supply_used": 190, "barracks": 9}, True),
        (ability_types.BUILD_BARRACKS, {"supply_used": 190, "barracks": 9, "barracks_coming": 1}, False),
        (ability_types.TRAIN_MARINE, {"supply_used": 199}, True),
        (ability_types.TRAIN_SCV, {"supply_used": 200}, False),
        (ability_types.BUILD_COMMAND_CENTER, {"halls": 1, "far_patches": 8}, True),
        (ability_types.BUILD_COMMAND_CENTER, {"halls": 1, "halls_coming": 1, "far_patches": 8}, False),
        (ability_types.GATHER, {"supply_used": 200, "supply_cap": 200}, True),
    ],
)
def test_purchase_is_usable_up_to_its_limit(ability, statistics, expected):
    player_stats = np.zeros(1, PLAYER_STATS)
    for name, value in statistics.items():
        player_stats[name] = value
    assert is_purchase_usable(ability, player_stats).tolist() == [expected]


@pytest.mark.parametrize("agent", AGENTS)
def test_nothing_is_bought_at_the_supply_limit(agent, tmp_path):
    marines = '\n[[units]]\ntype = "Marine"\ncount = 188\narea = [4, 4, 60, 16]\n'
    extra = create_depots(24) + format_units_table("Barracks", (40.5, 30.5)) + marines
    host = Host(agent=agent)
    hbot.play(host, write_map(tmp_path, 240, HIGH_MINERALS, WIDE_PLAYABLE_AREA, extra=extra))
    assert (host.supply_used, host.supply_cap) == (200, 200)
    assert {action.ability for action in host.issued_commands} <= {AbilityId.HARVEST_GATHER}


@pytest.mark.parametrize("agent", ["options", "hdqn", "flat", "random"])
def test_batched_agents_order_no_depot_beyond_the_supply_limit(agent, tmp_path):
    path = write_map(tmp_path, 4000, HIGH_MINERALS, WIDE_PLAYABLE_AREA, extra=create_depots(24))
    ordered = {ability for actions in run_batch(path, agent) for ability in actions["ability"].tolist()}
    assert ordered
    assert ability_types.BUILD_DEPOT not in ordered


@pytest.mark.parametrize("agent", ["options", "hdqn", "flat", "random"])
def test_batched_agents_command_no_gas_worker(agent, tmp_path):
    path = write_map(tmp_path, 4000, HIGH_MINERALS, ALL_UNIT_TYPES, extra=GAS_UNITS)
    gas_workers, commanded = set(), set()

    def assign_gas_workers(simulator):
        for env_index, units in enumerate(simulator.get_units(simulator.all_env_indices)):
            actions = create_actions(3)
            actions["env_index"], actions["ability"] = env_index, ability_types.GATHER
            actions["unit"] = units["tag"][(units["unit_type"] == unit_types.SCV) & (units["y"] > 30.8)]
            actions["target"] = units["tag"][units["unit_type"] == unit_types.REFINERY]
            simulator.apply_actions(actions)
            gas_workers.update(actions[["env_index", "unit"]].tolist())

    for actions in run_batch(path, agent, assign_gas_workers):
        commanded |= set(actions[["env_index", "unit"]].tolist())
    assert len(gas_workers) == 6
    assert commanded
    assert not gas_workers & commanded


class CommandEveryWorker(hbot.Option):
    async def step(self, bot):
        for worker in bot.units(UnitTypeId.SCV):
            worker.gather(bot.mineral_field.first)
        return True


@pytest.mark.parametrize(
    "arguments",
    [*({"agent": agent} for agent in AGENTS), {"options": {"BuildSupply": CommandEveryWorker}}],
    ids=[*AGENTS, "overridden"],
)
def test_hosted_agents_command_no_gas_worker(arguments, tmp_path):
    gas_worker_tags = set()

    async def assign_gas_workers(bot):
        if not gas_worker_tags:
            for worker in bot.workers.filter(lambda worker: worker.position.y > 30.8):
                worker.gather(bot.gas_buildings.first)
                gas_worker_tags.add(worker.tag)

    host = Host(assign_gas_workers, **arguments)
    hbot.play(host, write_map(tmp_path, 800, HIGH_MINERALS, ALL_UNIT_TYPES, extra=GAS_UNITS))
    assert len(gas_worker_tags) == 3
    assert host.issued_commands
    assert not gas_worker_tags & {action.unit.tag for action in host.issued_commands}


def test_worker_with_a_queued_gas_order_is_reserved(tmp_path):
    async def script(bot):
        worker = bot.workers.closest_to((20, 27))
        worker.move(bot.start_location.offset((10, -5)))
        worker.gather(bot.gas_buildings.first, queue=True)
        yield
        observation = BotObservation(bot, reserves_gas_workers=True)
        assert worker.tag in observation.reserved_gas_worker_tags
        assert [row["tag"] for row in observation.rows if row["is_reserved"]] == [worker.tag]

    run_script(script, write_map(tmp_path, 100, ALL_UNIT_TYPES, extra=GAS_UNITS))


def test_hierarchy_with_a_gas_option_keeps_its_gas_workers():
    game_map = maps.load_map("CollectMineralsAndGas")
    for specs in game_map.options, [game_map.flat_option]:
        options = [model_loading.create_random_option(spec) for spec in specs]
        assert not OptionExecutor(options, [0], np.random.default_rng(0)).reserves_gas_workers


@pytest.mark.parametrize("agent", AGENTS)
def test_mineral_wall_is_neither_counted_nor_mined(agent, tmp_path):
    wall_tags = set()

    def convert_east_fields_to_walls(response):
        for unit in response.observation.observation.raw_data.units:
            if unit.alliance == raw_pb2.Neutral and unit.pos.x > 40:
                unit.unit_type = UnitTypeId.MINERALFIELD450.value
                wall_tags.add(unit.tag)
        if response.HasField("data"):
            response.data.units.add(unit_id=UnitTypeId.MINERALFIELD450.value, available=True, name="Wall")

    extra = (
        format_units_table("MineralField", (43, 26.5), (43, 28.5)) + '\n[[units]]\ntype = "SCV"\ncount = 20\n'
    )
    host = Host(agent=agent)
    hbot.play(
        host, ResponseMutatingBackend(write_map(tmp_path, 400, extra=extra), convert_east_fields_to_walls)
    )
    target_tags = {getattr(action.target, "tag", None) for action in host.issued_commands}
    assert len(wall_tags) == 2
    assert wall_tags < host.mineral_field.tags
    assert target_tags & host.mineral_field.tags
    assert not target_tags & wall_tags
    assert BotObservation(host).player_stats["far_patches"] == 0


@pytest.mark.parametrize("map_name", ["DefeatRoaches", "BuildMarines"])
def test_inference_uses_one_thread_and_the_host_keeps_its_thread_count(map_name, monkeypatch):
    inference_thread_counts, linear = set(), torch.nn.functional.linear

    def record_thread_count(*arguments):
        inference_thread_counts.add(torch.get_num_threads())
        return linear(*arguments)

    async def script(bot):
        hierarchy = hbot.Hierarchy.load(map_name)
        for _ in range(10):
            await hierarchy.step(bot)
            assert torch.get_num_threads() == 3
            yield

    monkeypatch.setattr(torch.nn.functional, "linear", record_thread_count)
    torch.set_num_threads(3)
    try:
        run_script(script, map_name)
    finally:
        torch.set_num_threads(1)
    assert inference_thread_counts == {1}


def test_enclosed_worker_is_not_offered_to_a_scripted_option(tmp_path):
    depots = format_units_table("SupplyDepot", (38, 27), (41, 28), (39, 29), (40, 26))
    game_map = write_map(tmp_path, 64, HIGH_MINERALS, extra=depots + format_units_table("SCV", (39.5, 27.5)))
    offered_counts = []

    class CountWorkers(hbot.Option):
        async def step(self, bot):
            offered_counts.append((len(bot.workers), len(bot.units(UnitTypeId.SCV))))
            return True

    hbot.play(hbot.HBot(agent="scripted", options={"BuildSCV": CountWorkers}), game_map)
    assert offered_counts[0] == (12, 13)
