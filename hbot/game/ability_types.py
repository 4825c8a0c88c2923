"""Ability data. An ability is the real game's specific id, as it appears in a unit's orders."""

from typing import NamedTuple

import numpy as np

from hbot.game import unit_types

NONE = 0
SMART = 1
UNKNOWN = 2  # Any ability without an entry in `ABILITY_DATA`.
STOP = 4
MOVE = 16
HOLD = 18
ATTACK = 23
RALLY_BUILDING = 195
RALLY_WORKERS = 203
GATHER = 295
RETURN = 296
CANCEL_MARINE = 306
CANCEL_SCV = 308
CANCEL_BUILDING = 314
BUILD_COMMAND_CENTER = 318
BUILD_DEPOT = 319
BUILD_REFINERY = 320
BUILD_BARRACKS = 321
TRAIN_SCV = 524
LOWER_DEPOT = 556
RAISE_DEPOT = 558
TRAIN_MARINE = 560

NO_TARGET, POINT, UNIT, POINT_OR_UNIT = 1, 2, 3, 4  # The API's `AbilityData.Target` values.


class AbilityData(NamedTuple):
    name: str
    actor_types: tuple[int, ...]
    target: int
    generic_id: int = NONE  # The API's `remaps_to_ability_id`.
    product: int = unit_types.NONE


_SCV, _MOBILE_UNITS = (unit_types.SCV,), (unit_types.SCV, unit_types.MARINE)
_TOWNHALL, _BARRACKS = (unit_types.COMMAND_CENTER,), (unit_types.BARRACKS,)
_STRUCTURES = (*_TOWNHALL, *_BARRACKS, unit_types.SUPPLY_DEPOT, unit_types.REFINERY)

ABILITY_DATA = {
    SMART: AbilityData("Smart", _MOBILE_UNITS + _TOWNHALL + _BARRACKS, POINT_OR_UNIT),
    STOP: AbilityData("Stop", _MOBILE_UNITS, NO_TARGET, 3665),
    MOVE: AbilityData("Move", _MOBILE_UNITS, POINT_OR_UNIT, 3794),
    HOLD: AbilityData("HoldPosition", _MOBILE_UNITS, NO_TARGET, 3793),
    ATTACK: AbilityData("Attack", _MOBILE_UNITS, POINT_OR_UNIT, 3674),
    RALLY_BUILDING: AbilityData("RallyBarracks", _BARRACKS, POINT_OR_UNIT, 3673),
    RALLY_WORKERS: AbilityData("RallyCommandCenter", _TOWNHALL, POINT_OR_UNIT, 3690),
    GATHER: AbilityData("Gather", _SCV, UNIT, 3666),
    RETURN: AbilityData("ReturnCargo", _SCV, NO_TARGET, 3667),
    CANCEL_MARINE: AbilityData("CancelMarine", _BARRACKS, NO_TARGET, 3671),
    CANCEL_SCV: AbilityData("CancelSCV", _TOWNHALL, NO_TARGET, 3671),
    CANCEL_BUILDING: AbilityData("CancelBuilding", _STRUCTURES, NO_TARGET, 3659),
    BUILD_COMMAND_CENTER: AbilityData("BuildCommandCenter", _SCV, POINT, product=unit_types.COMMAND_CENTER),
    BUILD_DEPOT: AbilityData("BuildSupplyDepot", _SCV, POINT, product=unit_types.SUPPLY_DEPOT),
    BUILD_REFINERY: AbilityData("BuildRefinery", _SCV, UNIT, product=unit_types.REFINERY),
    BUILD_BARRACKS: AbilityData("BuildBarracks", _SCV, POINT, product=unit_types.BARRACKS),
    TRAIN_SCV: AbilityData("TrainSCV", _TOWNHALL, NO_TARGET, product=unit_types.SCV),
    TRAIN_MARINE: AbilityData("TrainMarine", _BARRACKS, NO_TARGET, product=unit_types.MARINE),
    LOWER_DEPOT: AbilityData("LowerDepot", (unit_types.SUPPLY_DEPOT,), NO_TARGET),
    RAISE_DEPOT: AbilityData("RaiseDepot", (unit_types.LOWERED_DEPOT,), NO_TARGET),
}
ABILITY_BY_NAME = {data.name: ability for ability, data in ABILITY_DATA.items()}

TARGET = np.zeros(max(ABILITY_DATA) + 1, np.int64)
PRODUCT = np.zeros_like(TARGET)  # The unit type that an ability produces.
CREATION_ABILITY = np.zeros(len(unit_types.MINERAL_COST), np.int64)  # Indexed by unit type.
CAN_USE_ABILITY = np.zeros((len(TARGET), len(CREATION_ABILITY)), np.bool_)
for _ability, _data in ABILITY_DATA.items():
    TARGET[_ability], PRODUCT[_ability] = _data.target, _data.product
    CAN_USE_ABILITY[_ability, list(_data.actor_types)] = True
    if _data.product:
        CREATION_ABILITY[_data.product] = _ability
IS_BUILD = unit_types.WIDTH[PRODUCT] > 0
NEEDS_PLACEMENT = IS_BUILD & (TARGET == POINT)  # A refinery targets a geyser instead.
IS_TRAIN = unit_types.FOOD_REQUIRED[PRODUCT] > 0
