"""The unit types that the mini-games' agents know, by the real game's type ids."""

from typing import NamedTuple

import numpy as np

NONE = 0  # An empty row of a unit table.
OTHER = 1  # Any type without an entry in `UNIT_TYPE_DATA`.
SHARD = 2  # Replaces type id 1680, which would make every table five times as long.
BANELING = 9
COMMAND_CENTER = 18
SUPPLY_DEPOT = 19
REFINERY = 20
BARRACKS = 21
SCV = 45
LOWERED_DEPOT = 47
MARINE = 48
ZERGLING = 105
ROACH = 110
BEACON = 317
MINERAL_FIELD = 341
GEYSER = 342
DEBRIS = 365

LOOPS_PER_SECOND = 16  # The unit of the API's speeds and the maps' timers.
MAX_SUPPLY = 200

SELF, ENEMY, NEUTRAL = range(3)  # Each unit type has a fixed alliance.


class UnitTypeData(NamedTuple):
    name: str
    radius: float
    health: int
    width: int = 0  # Of the footprint; 0 for a mobile unit.
    height: int = 0
    mineral_cost: int = 0
    food_required: float = 0
    food_provided: int = 0
    tech_requirement: int = NONE
    resource_amount: int = 0
    weapon_range: float = 0  # From edge to edge.
    splash_radius: float = 0  # The attacker dies when it deals splash damage.
    alliance: int = SELF
    pickup_radius: float = 0  # A unit whose center is within it collects the pickup.


_DEPOT = UnitTypeData("SupplyDepot", 1.25, 400, 2, 2, mineral_cost=100, food_provided=8)
_MELEE_RANGE = 0.100097656

UNIT_TYPE_DATA = {
    SCV: UnitTypeData("SCV", 0.375, 45, mineral_cost=50, food_required=1, weapon_range=_MELEE_RANGE),
    MARINE: UnitTypeData("Marine", 0.375, 45, mineral_cost=50, food_required=1, weapon_range=5),
    COMMAND_CENTER: UnitTypeData("CommandCenter", 2.75, 1500, 5, 5, mineral_cost=400, food_provided=15),
    SUPPLY_DEPOT: _DEPOT,
    LOWERED_DEPOT: _DEPOT._replace(name="SupplyDepotLowered"),
    BARRACKS: UnitTypeData("Barracks", 1.8125, 1000, 3, 3, mineral_cost=150, tech_requirement=SUPPLY_DEPOT),
    REFINERY: UnitTypeData("Refinery", 1.5, 500, 3, 3, mineral_cost=75),
    MINERAL_FIELD: UnitTypeData("MineralField", 1.125, 500, 2, 1, resource_amount=1800, alliance=NEUTRAL),
    GEYSER: UnitTypeData("VespeneGeyser", 1.5, 10000, 3, 3, resource_amount=2250, alliance=NEUTRAL),
    DEBRIS: UnitTypeData("DestructibleDebris6x6", 3.1875, 2000, 6, 6, alliance=NEUTRAL),
    ZERGLING: UnitTypeData("Zergling", 0.375, 35, mineral_cost=25, weapon_range=_MELEE_RANGE, alliance=ENEMY),
    BANELING: UnitTypeData(
        "Baneling", 0.375, 30, mineral_cost=50, weapon_range=0.25, splash_radius=2.2, alliance=ENEMY
    ),
    ROACH: UnitTypeData("Roach", 0.5, 145, mineral_cost=75, weapon_range=4, alliance=ENEMY),
    BEACON: UnitTypeData("Beacon_Terran", 1.875, 25, alliance=NEUTRAL, pickup_radius=1.25),
    SHARD: UnitTypeData("NaturalMinerals", 0.5, 10, alliance=NEUTRAL, pickup_radius=1.875),
}
API_TYPES = {unit_type: unit_type for unit_type in UNIT_TYPE_DATA} | {SHARD: 1680}
UNIT_TYPE_BY_NAME = {
    data.name: unit_type for unit_type, data in UNIT_TYPE_DATA.items() if not data.pickup_radius
}
UNIT_TYPE_BY_NAME |= {"Beacon": BEACON, "MineralShard": SHARD}  # Their names in map files.


def _create_column(field: str, dtype: type = np.int64) -> np.ndarray:
    """Return `field` as an array indexed by unit type, for both numpy and compiled code."""
    column: np.ndarray = np.zeros(max(UNIT_TYPE_DATA) + 1, dtype)
    column[list(UNIT_TYPE_DATA)] = [getattr(data, field) for data in UNIT_TYPE_DATA.values()]
    return column


ALLIANCE = _create_column("alliance")
ALLIANCE[_create_column("health") == 0] = NEUTRAL
WIDTH = _create_column("width")
HEIGHT = _create_column("height")
MINERAL_COST = _create_column("mineral_cost")
FOOD_REQUIRED = _create_column("food_required")
FOOD_PROVIDED = _create_column("food_provided")
TECH_REQUIREMENT = _create_column("tech_requirement")
RESOURCE_AMOUNT = _create_column("resource_amount")
RADIUS = _create_column("radius", np.float64)
HEALTH = _create_column("health", np.float64)
PICKUP_RADIUS = _create_column("pickup_radius", np.float64)
RANGE = _create_column("weapon_range", np.float64)
SPLASH_RADIUS = _create_column("splash_radius", np.float64)
IS_OBJECTIVE = (ALLIANCE == ENEMY) | (PICKUP_RADIUS > 0)  # The targets of an army.
IS_MICRO_UNIT = IS_OBJECTIVE | (np.arange(len(ALLIANCE)) == MARINE)  # Omitted from economy observations.
