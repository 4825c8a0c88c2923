"""Recognizing the workers that build, which a framework must not send back to minerals."""

from collections.abc import Iterable

from sc2.data import race_worker
from sc2.dicts.unit_train_build_abilities import TRAIN_INFO
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.unit import Unit
from sc2.unit_command import UnitCommand

STRUCTURE_BY_ABILITY: dict[AbilityId, UnitTypeId] = {
    info["ability"]: structure_type  # type: ignore[misc]
    for worker_type in race_worker.values()
    for structure_type, info in TRAIN_INFO[worker_type].items()
}


def has_build_order(worker: Unit) -> bool:
    return any(order.ability.exact_id in STRUCTURE_BY_ABILITY for order in worker.orders)


def list_build_commands(commands: Iterable[UnitCommand]) -> list[UnitCommand]:
    return [command for command in commands if command.ability in STRUCTURE_BY_ABILITY]
