"""What the real game has and the game tables do not describe: the workers' sprays, and some autocasts."""

from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

SPRAY_BY_UNIT_TYPE = {  # API ids.
    UnitTypeId.SCV.value: AbilityId.EFFECT_SPRAY_TERRAN.value,
    UnitTypeId.DRONE.value: AbilityId.EFFECT_SPRAY_ZERG.value,
    UnitTypeId.PROBE.value: AbilityId.EFFECT_SPRAY_PROTOSS.value,
}
_AUTOCAST_PREFIXES = ("EFFECT_REPAIR", "BURROWUP", "BUILD_INTERCEPTORS")
_ABILITY_NAMES = {ability.value: ability.name for ability in AbilityId}


def get_ability_name(api_id: int) -> str:
    return _ABILITY_NAMES.get(api_id, f"ability {api_id}")


def is_spray(unit_api_id: int, api_id: int) -> bool:
    spray = SPRAY_BY_UNIT_TYPE.get(unit_api_id)
    return spray is not None and api_id in (spray, AbilityId.EFFECT_SPRAY.value)


def has_unsupported_autocast(api_id: int) -> bool:
    return get_ability_name(api_id).startswith(_AUTOCAST_PREFIXES)
