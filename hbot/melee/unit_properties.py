"""Arrays indexed by dense unit type, from the default game data. They ignore upgrades and buffs."""

import numpy as np

from hbot.game.tables import flags, records
from hbot.game.tables.loader import load_tables

TABLES = load_tables()
_DATA = TABLES.record[0]
_TYPES = _DATA["unit_types"][: len(TABLES.unit_type_names)]
TYPE_COUNT = len(_TYPES)
BUNKER_MARINE_COUNT = 3  # An enemy's passengers are hidden, so this many are assumed.


def select_types(*names: str) -> np.ndarray:
    """Return a boolean array over the unit types."""
    return np.isin(np.arange(TYPE_COUNT), [TABLES.unit_type_by_name[name] for name in names])


def _has_flag(flag: int) -> np.ndarray:
    return _TYPES["flags"] & flag != 0


def _compute_weapon_tables() -> np.ndarray:
    """Return the range, the damage of an attack and the damage per loop, each [attacker, target]."""
    tables = np.zeros((3, TYPE_COUNT, TYPE_COUNT), np.float32)
    for attacker, row in enumerate(_TYPES):
        for weapon in _DATA["weapons"][row["weapons"][: row["weapon_count"]][::-1]]:  # The first one wins.
            can_hit = _has_flag(weapon["filter"]["any_of"]) & ~_has_flag(weapon["filter"]["excluded"])
            hit_damage = weapon["damage"] + weapon["bonus"] * _has_flag(weapon["bonus_flags"])
            damage = np.maximum(hit_damage - _TYPES["stats"][:, records.ARMOR], 0.5) * weapon["attack_count"]
            values = np.stack([np.full(TYPE_COUNT, weapon["range"]), damage, damage / weapon["period"]])
            tables[:, attacker] = np.where(can_hit, values, tables[:, attacker])
    bunker, marine = TABLES.unit_type_by_name["Bunker"], TABLES.unit_type_by_name["Marine"]
    tables[:, bunker] = tables[:, marine] * np.array([[1], [BUNKER_MARINE_COUNT], [BUNKER_MARINE_COUNT]])
    return tables


WEAPON_RANGE, ATTACK_DAMAGE, DAMAGE_RATE = _compute_weapon_tables()
MAX_DAMAGE_RATE = DAMAGE_RATE.max(1)
COST = (_TYPES["minerals"] + _TYPES["vespene"]).astype(np.float32)
SUPPLY = _TYPES["food_required"].astype(np.float32)
RADIUS = _TYPES["radius"].astype(np.float32)
SPEED = _TYPES["stats"][:, records.SPEED].astype(np.float32)
MAX_SHIELDS = _TYPES["max_shields"].astype(np.float32)
MAX_VITALITY = np.maximum(_TYPES["stats"][:, records.MAX_HEALTH] + MAX_SHIELDS, 1).astype(np.float32)

IS_STRUCTURE, IS_TOWNHALL = _has_flag(flags.STRUCTURE), _has_flag(flags.TOWNHALL)
IS_FLYING, IS_BIOLOGICAL = _has_flag(flags.FLYING), _has_flag(flags.BIOLOGICAL)
IS_ARMORED, IS_GAS_STRUCTURE = _has_flag(flags.ARMORED), _has_flag(flags.GAS_STRUCTURE)
PREVENTS_DEFEAT = _has_flag(flags.PREVENTS_DEFEAT)
IS_WORKER = _has_flag(flags.WORKER) & (SUPPLY > 0)
IS_QUEEN = select_types("Queen")
IS_COCOON = np.array([name.endswith(("Cocoon", "Egg")) for name in TABLES.unit_type_names])
IS_ARMY = (SUPPLY > 0) & ~IS_WORKER & ~IS_STRUCTURE & ~IS_COCOON & ~select_types("DroneBurrowed")
IS_ARMED = MAX_DAMAGE_RATE > 0
IS_STATIC_DEFENSE = IS_STRUCTURE & IS_ARMED
HITS_AIR = DAMAGE_RATE[:, TABLES.unit_type_by_name["Mutalisk"]] > 0
HITS_GROUND = DAMAGE_RATE[:, TABLES.unit_type_by_name["Marine"]] > 0
# Larvae and cocoons have 10 armor or more, and the others expire.
IS_TARGET = ~(IS_COCOON | _has_flag(flags.LARVA | flags.INVULNERABLE))

# What a unit is worth in a fight, in resources.
STRENGTH = (COST * (IS_ARMY + 1.5 * IS_STATIC_DEFENSE * HITS_GROUND)).astype(np.float32)

ABILITY_CATEGORY = _DATA["abilities"]["category"].copy()


def get_positions(units: np.ndarray) -> np.ndarray:
    """Return the positions of rows of `VIEW_UNIT` as complex numbers x + iy."""
    return units["x"] + np.complex64(1j) * units["y"]


def get_vitality(units: np.ndarray) -> np.ndarray:
    return units["health"] + units["shields"]
