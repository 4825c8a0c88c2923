"""SMAC's definitions as slow loops over the units of one game, for comparison with the kernel."""

import math
from types import SimpleNamespace

import numpy as np

from hbot.game.rules import PATHABLE
from hbot.game.tables import records

MAX_COOLDOWNS = {"Marine": 15, "Marauder": 25, "Medivac": 200, "Stalker": 35, "Zealot": 22}


def read_units(batch, env_index):
    """Return the allies and the enemies, with None for a dead unit."""
    game, tables, units = batch.simulator.states[env_index], batch.map.tables, {}
    for slot in np.flatnonzero(game["flags"]):
        unit, name = game["units"][slot], tables.unit_type_names[game["unit_types"][slot]]
        max_health, max_shields = unit["stats"][records.MAX_HEALTH], tables.units[name].get("shields", 0)
        cooldown = unit["energy"] if name == "Medivac" else max(unit["cooldown_end_time"] - game["now"], 0)
        health, shields = max_health - unit["damage_taken"], max_shields - unit["shield_damage"]
        units[unit["tag"]] = SimpleNamespace(
            name=name,
            x=unit["x"],
            y=unit["y"],
            value=health + shields + 10,
            health=health / max_health,
            shields=[shields / max_shields] if max_shields else [],
            cooldown=cooldown / MAX_COOLDOWNS[name],
        )
    ordered_units = [units.get(tag) for tag in batch.tags[env_index]]
    return ordered_units[: len(batch.agent_ids)], ordered_units[len(batch.agent_ids) :]


def get_distance(unit, other):
    return math.hypot(other.x - unit.x, other.y - unit.y)


def encode_type(unit, type_order):
    return [unit.name == name for name in type_order]


def compute_mask(unit, allies, enemies, cells):
    if unit is None:
        return [1] + [0] * (5 + len(enemies))
    offsets = (0, 1), (0, -1), (1, 0), (-1, 0)
    mask = [0, 1, *(cells[int(unit.y + dy), int(unit.x + dx)] & PATHABLE != 0 for dx, dy in offsets)]
    targets = enemies
    if unit.name == "Medivac":
        targets = [ally for ally in allies if ally is not unit]
    mask += [other is not None and get_distance(unit, other) <= 6 for other in targets]
    return mask + [0] * (6 + len(enemies) - len(mask))


def compute_observation(index, allies, enemies, mask, ally_types, enemy_types):
    unit = allies[index]
    own_features = [unit.health, *unit.shields, *encode_type(unit, ally_types)]
    blocks = [(mask[6 + target], enemy, enemy_types) for target, enemy in enumerate(enemies)]
    blocks += [(1, ally, ally_types) for ally in allies[:index] + allies[index + 1 :]]
    features = mask[2:6]
    for flag, other, type_order in blocks:
        if other is None or get_distance(unit, other) >= 9:
            features += [0] * (4 + len(own_features))
        else:
            features += [flag, get_distance(unit, other) / 9, (other.x - unit.x) / 9, (other.y - unit.y) / 9]
            features += [other.health, *other.shields, *encode_type(other, type_order)]
    return features + own_features


def compute_state(allies, enemies, actions, ally_types, enemy_types, has_shields):
    features = []
    for team, type_order in (allies, ally_types), (enemies, enemy_types):
        for unit in team:
            if unit is None:
                features += [0] * (3 + (team is allies) + has_shields + len(type_order))
            else:
                features += [unit.health, *[unit.cooldown] * (team is allies)]
                features += [(unit.x - 16) / 28, (unit.y - 16) / 28, *unit.shields]
                features += encode_type(unit, type_order)
    return features + [action == index for action in actions for index in range(6 + len(enemies))]
