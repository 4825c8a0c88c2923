"""Which purchases are possible, and which can still be used. These functions are portable."""

import numpy as np

from hbot.game import ability_types, rules, unit_types

MINERAL_FIELDS_PER_BASE = 8


def is_ability_available(ability: int, stats: np.ndarray) -> np.ndarray:
    """Whether each game has the minerals, the tech requirement and an actor for `ability`."""
    if ability == ability_types.TRAIN_MARINE:
        actor_count = stats["barracks_open"]
    elif ability == ability_types.TRAIN_SCV:
        actor_count = stats["halls_open"]
    elif ability == ability_types.MOVE or ability == ability_types.ATTACK:
        actor_count = stats["marines"]
    else:
        actor_count = stats["workers"]
    affordable = rules.can_afford(ability, stats["minerals"])
    return affordable & rules.meets_tech_requirement(ability, stats["depots"]) & (actor_count > 0)


def get_planned_supply(stats: np.ndarray) -> np.ndarray:
    """The supply cap once the ordered structures finish, excluding those without a builder."""
    return (
        stats["supply_cap"]
        + unit_types.FOOD_PROVIDED[unit_types.SUPPLY_DEPOT] * stats["depots_coming"]
        + unit_types.FOOD_PROVIDED[unit_types.COMMAND_CENTER] * stats["halls_coming"]
    )


def is_purchase_usable(ability: int, stats: np.ndarray) -> np.ndarray:
    """Whether each game can use what `ability` produces. The game accepts other purchases too."""
    remaining_supply = unit_types.MAX_SUPPLY - stats["supply_used"]
    if ability_types.IS_TRAIN[ability]:
        return remaining_supply >= unit_types.FOOD_REQUIRED[ability_types.PRODUCT[ability]]
    if ability == ability_types.BUILD_DEPOT:
        return get_planned_supply(stats) < unit_types.MAX_SUPPLY
    if ability == ability_types.BUILD_BARRACKS:  # Each barracks needs supply for at least one marine.
        return stats["barracks"] + stats["barracks_coming"] < remaining_supply
    if ability == ability_types.BUILD_COMMAND_CENTER:  # One for the main base, and one per expansion.
        expansion_count = stats["halls"] + stats["halls_coming"] - 1
        return MINERAL_FIELDS_PER_BASE * expansion_count < np.maximum(stats["far_patches"], 1)
    return remaining_supply <= unit_types.MAX_SUPPLY  # True, in the shape of `stats`.
