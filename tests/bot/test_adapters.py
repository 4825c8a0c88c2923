"""Neither framework is on PyPI. The mocks have each rule of ares 3.17 and sharpy that affects a builder."""

import asyncio
import importlib
import sys
from collections import Counter
from enum import Enum
from types import SimpleNamespace

import pytest
from sc2.bot_ai import BotAI
from sc2.game_data import Cost
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.bot.adapters.ares import HbotBehavior
from hbot.bot.adapters.builders import list_build_commands
from tests.helpers import write_map

UnitRole = Enum("UnitRole", "GATHERING BUILDING SCOUTING CONTROL_GROUP_NINE")
SUPPLY_TYPES = {
    "Terran": UnitTypeId.SUPPLYDEPOT,
    "Protoss": UnitTypeId.PYLON,
    "Zerg": UnitTypeId.SPAWNINGPOOL,
}


@pytest.fixture(autouse=True)
def mock_ares_modules(monkeypatch):
    monkeypatch.setitem(sys.modules, "ares", SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "ares.consts", SimpleNamespace(UnitRole=UnitRole, ID="id", TARGET="target")
    )


class MockMediator:
    """Its methods take only keywords, and its getters are properties."""

    def __init__(self, ai):
        self.ai, self.replacement_count = ai, 0
        self.get_unit_role_dict = {role.name: set() for role in UnitRole}
        self.get_building_tracker_dict, self.get_building_counter = {}, Counter()
        self.get_worker_to_vespene_dict, self.mining_tags = {}, set()

    def assign_role(self, *, tag, role):
        for tags in self.get_unit_role_dict.values():
            tags.discard(tag)
        self.get_unit_role_dict[role.name].add(tag)

    def remove_worker_from_mineral(self, *, worker_tag):
        self.mining_tags.discard(worker_tag)

    def build_with_specific_worker(self, *, worker, structure_type, pos):
        assert worker.tag not in self.mining_tags
        self.get_building_tracker_dict[worker.tag] = {"id": structure_type, "target": pos}
        self.get_building_counter[structure_type] += 1
        self.assign_role(tag=worker.tag, role=UnitRole.BUILDING)
        return True

    def update(self):
        """The role, resource and building managers."""
        ai, roles, tracker = self.ai, self.get_unit_role_dict, self.get_building_tracker_dict
        for tag in ai.workers.tags.difference(*roles.values()) | roles["BUILDING"] - tracker.keys():
            self.assign_role(tag=tag, role=UnitRole.GATHERING)
        self.mining_tags |= roles["GATHERING"]
        for tag, entry in list(tracker.items()):
            worker, structures = ai.unit_tag_dict[tag], ai.structures.closer_than(1, entry["target"].position)
            if worker.is_carrying_resource and not structures.ready:
                worker.return_resource()
            elif structures.ready:
                self.get_building_counter[tracker.pop(tag)["id"]] -= 1
            elif not worker.is_constructing_scv:
                self.replacement_count += 1
                worker.move(entry["target"].position)
        for structure in ai.structures.not_ready if ai.race.name == "Terran" else ():
            self.replacement_count += all(
                structure.distance_to(entry["target"]) > 1 for entry in tracker.values()
            )


class Mining:
    def execute(self, ai, config, mediator):
        for worker in ai.workers.tags_in(mediator.get_unit_role_dict["GATHERING"]):
            if not worker.is_collecting:
                worker.gather(ai.mineral_field.closest_to(ai.start_location))


class MockAresBot(BotAI):
    """Runs the behaviors of a step after `on_step`, without awaiting."""

    def __init__(self, *arguments, **load_arguments):
        super().__init__()
        self.macro, self.mediator = hbot.Hierarchy.load(*arguments, **load_arguments), MockMediator(self)
        self.results, self.commands = set(), []

    async def on_start(self):
        self.scout_tag = min(self.workers.tags)
        self.mediator.assign_role(tag=self.scout_tag, role=UnitRole.SCOUTING)

    async def on_step(self, iteration):
        self.unit_tag_dict = {unit.tag: unit for unit in self.all_units}
        self.mediator.update()
        behaviors = [HbotBehavior(self.macro, UnitRole.GATHERING), SimpleNamespace(macros=[Mining()])]
        self.behavior_executioner = SimpleNamespace(behaviors=behaviors)

    async def _after_step(self):
        behavior, plan = self.behavior_executioner.behaviors
        earlier_commands = list(self.actions)
        has_acted = behavior.execute(self, {}, self.mediator)
        commands = [command for command in self.actions if command not in earlier_commands]
        self.results.add((has_acted, bool(commands)))
        self.commands += commands
        plan.macros[0].execute(self, {}, self.mediator)
        return await super()._after_step()


def assert_cooperation(bot):
    assert bot.results == {(True, True), (False, False)} and bot.mediator.replacement_count == 0
    assert bot.scout_tag not in {command.unit.tag for command in bot.commands}
    assert not any("HARVEST" in command.ability.name for command in bot.commands)


def test_ares_replaces_and_interrupts_no_builder_of_the_mini_game_agent(tmp_path):
    bot = MockAresBot()
    assert hbot.play(bot, write_map(tmp_path, 4000)).score > 3
    assert_cooperation(bot)


@pytest.mark.parametrize(("race", "structure_type"), SUPPLY_TYPES.items())
def test_macro_builds_beside_ares_mining_and_returns_its_builders(race, structure_type, tmp_path):
    bot = MockAresBot("Macro", agent="scripted", goal=hbot.Goal(workers=13, structures={structure_type: 1}))
    hbot.play(bot, write_map(tmp_path, 1900, base="Melee"), race=race)
    assert_cooperation(bot)
    assert bot.macro.is_goal_reached and len(list_build_commands(bot.commands)) == len(bot.structures) - 1
    assert bot.workers.tags - bot.mediator.get_unit_role_dict["GATHERING"] == {bot.scout_tag}


def test_lost_build_command_is_removed_from_the_ares_tracker(tmp_path):
    class LossyBot(MockAresBot):
        async def _do_actions(self, actions, prevent_double=True):
            if len(lost_commands := list_build_commands(self.commands)) == 1:
                actions = [action for action in actions if action not in lost_commands]
            return await super()._do_actions(actions, prevent_double)

    bot = LossyBot("Macro", agent="scripted", goal=hbot.Goal(structures={UnitTypeId.SUPPLYDEPOT: 1}))
    hbot.play(bot, write_map(tmp_path, 1000, base="Melee"))
    assert bot.structures(UnitTypeId.SUPPLYDEPOT).ready.amount == 1 < len(list_build_commands(bot.commands))
    assert bot.mediator.get_building_tracker_dict == {} and bot.mediator.get_building_counter.total() == 0


def test_awaiting_option_inside_ares_gets_a_single_line_error(tmp_path):
    class AwaitingOption(hbot.Option):
        async def step(self, bot):
            await asyncio.sleep(0)

    with pytest.raises(hbot.HbotError, match=r"await hierarchy\.step"):
        hbot.play(MockAresBot(options={"BuildSCV": AwaitingOption}), write_map(tmp_path, 400))


@pytest.mark.parametrize("race", ["Protoss", "Zerg"])
def test_sharpy_act_uses_free_units_and_renews_the_building_role(race, tmp_path, monkeypatch):
    for name in "sharpy", "sharpy.plans", "sharpy.managers", "sharpy.managers.core":
        monkeypatch.setitem(sys.modules, name, SimpleNamespace())
    monkeypatch.setitem(sys.modules, "sharpy.plans.acts", SimpleNamespace(ActBase=object))
    tasks = SimpleNamespace(UnitTask=SimpleNamespace(Building=1))
    monkeypatch.setitem(sys.modules, "sharpy.managers.core.roles", tasks)
    goal = hbot.Goal(workers=13, structures={SUPPLY_TYPES[race]: 1})
    macro = hbot.Hierarchy.load("Macro", agent="scripted", goal=goal)
    act = importlib.import_module("hbot.bot.adapters.sharpy").HbotAct(macro, reserve=Cost(20, 0))

    class MockSharpyBot(BotAI):
        async def on_step(self, iteration):
            """A role lasts one step, and `DistributeWorkers` then sends an idle-role worker to minerals."""
            tasks_by_tag, free_workers = {}, self.workers.tags_not_in({min(self.workers.tags)})
            act.ai, act.knowledge = self, SimpleNamespace(reserved_minerals=30, reserved_gas=0)
            act.roles = SimpleNamespace(
                free_workers=free_workers,
                idle=[],
                set_task=lambda task, unit: tasks_by_tag.update({unit.tag: task}),
            )
            assert await act.execute() is True
            assert self.minerals >= 50 and min(self.workers.tags) not in self.unit_tags_received_action
            for worker in free_workers.tags_not_in(tasks_by_tag):
                if not worker.is_collecting:
                    worker.gather(self.mineral_field.closest_to(self.start_location))

    hbot.play(MockSharpyBot(), write_map(tmp_path, 2100, base="Melee"), race=race)
    assert macro.is_goal_reached
