"""The plug-in as an ares behavior. `Behavior` is a protocol, so ares is imported only during a game."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from sc2.data import Race
from sc2.game_data import Cost
from sc2.ids.ability_id import AbilityId
from sc2.unit_command import UnitCommand

from hbot.bot.action_tracker import ACK_TIMEOUT_LOOPS
from hbot.bot.adapters.builders import STRUCTURE_BY_ABILITY, has_build_order, list_build_commands
from hbot.bot.hierarchy import Hierarchy
from hbot.errors import HbotError

ORDER_LOOP_KEY = "hbot_order_loop"  # Marks hbot's entries in ares's building tracker.

# The game loop of each probe's or drone's build command, by tag. A behavior lasts only one step.
_order_loops: WeakKeyDictionary[Hierarchy, dict[int, int]] = WeakKeyDictionary()


@dataclass
class HbotBehavior:
    """Register it at every step: `self.register_behavior(HbotBehavior(self.macro, UnitRole.GATHERING))`."""

    hierarchy: Hierarchy
    role: Any = None  # The `UnitRole` whose units it may command; None for all.
    reserve: int | Cost = 0
    builder_role: Any = None  # Of a probe or drone on its way to build; `CONTROL_GROUP_NINE` by default.

    def execute(self, ai: Any, config: dict[str, Any], mediator: Any) -> bool:
        """Return True if it acted, which ends a `MacroPlan` for this step."""
        has_mining = _has_mining(ai.behavior_executioner.behaviors)
        if has_mining and self.hierarchy.distributes_workers:
            self.hierarchy.distributes_workers = False
        if ai.race == Race.Terran:
            _update_building_tracker(ai, mediator)
        else:
            self._release_builders(ai, mediator)
        first_action = len(ai.actions)
        step = self.hierarchy.step(ai, self._get_allowed_tags(ai, mediator, has_mining), self.reserve)
        try:
            step.send(None)  # ares cannot await, and the bundled options never do.
        except StopIteration as result:
            for command in list_build_commands(ai.actions[first_action:]):
                self._register_builder(ai, mediator, command)
            return bool(result.value)
        step.close()
        raise HbotError(
            "an option waited for the game inside ares; use `await hierarchy.step(self)` in on_step"
        )

    def _get_allowed_tags(self, ai: Any, mediator: Any, has_mining: bool) -> set[int]:
        tags_by_role = mediator.get_unit_role_dict
        tags = ai.units.tags if self.role is None else set(tags_by_role[self.role.name])
        if (
            self.role is not None and self.role.name == "GATHERING"
        ):  # Queens and morph sources start with no role.
            tags |= ai.units.tags.difference(*tags_by_role.values())
        gas_workers = mediator.get_worker_to_vespene_dict if has_mining else ()
        return tags.difference(mediator.get_building_tracker_dict, gas_workers)

    def _register_builder(self, ai: Any, mediator: Any, command: UnitCommand) -> None:
        """ares replaces an SCV that is not in its tracker, but would take over a probe or drone that is."""
        worker = command.unit
        mediator.remove_worker_from_mineral(worker_tag=worker.tag)
        if ai.race != Race.Terran:
            from ares.consts import UnitRole

            mediator.assign_role(tag=worker.tag, role=self.builder_role or UnitRole.CONTROL_GROUP_NINE)
            _order_loops.setdefault(self.hierarchy, {})[worker.tag] = ai.state.game_loop
        elif mediator.build_with_specific_worker(
            worker=worker, structure_type=STRUCTURE_BY_ABILITY[command.ability], pos=command.target
        ):
            mediator.get_building_tracker_dict[worker.tag][ORDER_LOOP_KEY] = ai.state.game_loop

    def _release_builders(self, ai: Any, mediator: Any) -> None:
        from ares.consts import UnitRole

        order_loops = _order_loops.get(self.hierarchy, {})
        for tag, order_loop in list(order_loops.items()):
            worker = ai.unit_tag_dict.get(tag)
            if worker and (has_build_order(worker) or _is_in_flight(ai, order_loop)):
                continue
            del order_loops[tag]
            if worker:
                mediator.assign_role(tag=tag, role=self.role or UnitRole.GATHERING)


def _has_mining(behaviors: Iterable[Any]) -> bool:
    """Also search the `macros` of a `MacroPlan`."""
    return any(
        any(base.__name__ == "Mining" for base in type(behavior).__mro__)
        or _has_mining(getattr(behavior, "macros", ()))
        for behavior in behaviors
    )


def _is_in_flight(ai: Any, order_loop: int) -> bool:
    return 0 <= ai.state.game_loop - order_loop < ACK_TIMEOUT_LOOPS


def _update_building_tracker(ai: Any, mediator: Any) -> None:
    """Leave ares only the resumption of an abandoned structure, and the release of a finished builder."""
    from ares.consts import ID, TARGET

    tracker = mediator.get_building_tracker_dict
    for tag, entry in list(tracker.items()):
        if ORDER_LOOP_KEY not in entry or not (worker := ai.unit_tag_dict.get(tag)):
            continue
        if has_build_order(worker) or _is_in_flight(ai, entry[ORDER_LOOP_KEY]):
            # ares interrupts a builder that carries minerals.
            ai.actions[:] = [
                command
                for command in ai.actions
                if command.unit.tag != tag or command.ability != AbilityId.HARVEST_RETURN
            ]
        elif not ai.structures.closer_than(1, entry[TARGET].position):
            # The order has failed. hbot issues another, so ares must not build this one too.
            ai.actions[:] = [command for command in ai.actions if command.unit.tag != tag]
            mediator.get_building_counter[tracker.pop(tag)[ID]] -= 1
