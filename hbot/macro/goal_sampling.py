"""Random goals, for training and evaluation."""

import numpy as np

from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.catalog import BUILD, Catalog, get_catalog
from hbot.macro.goal import Goal

_CORE_UNITS = {
    "Terran": ("Marine", "Marauder", "Hellion", "SiegeTank", "Medivac"),
    "Zerg": ("Zergling", "Roach", "Hydralisk", "Baneling", "Queen"),
    "Protoss": ("Zealot", "Stalker", "Adept", "Immortal", "VoidRay"),
}
_CORE_WEIGHT = 4
_UNIQUE_UNITS = ("Mothership",)


def sample_goal(race: str, rng: np.random.Generator) -> Goal:
    """Return a goal of 1 to 4 bases, 1 to 4 unit types and up to 4 upgrades. Cheap tech is likelier."""
    catalog, base_count = get_catalog(race), int(rng.choice([1, 2, 3, 4], p=[0.2, 0.35, 0.3, 0.15]))
    names = np.array([catalog.tables.unit_type_names[option.product] for option in catalog.options])
    worker_count = min(max(int(rng.integers(13, 23)) * base_count, 14), 80)
    weights = (catalog.is_unit & (catalog.unit_supply > 0) & ~np.isin(names, _UNIQUE_UNITS)).astype(float)
    weights[catalog.worker] = 0
    weights[np.isin(names, _CORE_UNITS[race])] *= _CORE_WEIGHT
    units = _sample_options(weights, rng.integers(1, 5), rng)
    army_supply = min(int(rng.uniform(8, 22 + 26 * base_count)), MAX_SUPPLY - worker_count)
    is_defense = catalog.select_families(BUILD) & (catalog.minerals <= 150) & (catalog.vespene == 0)
    structures = _sample_options(is_defense.astype(float), rng.choice([0, 0, 1, 2]), rng)
    upgrade_names = ("", *catalog.tables.upgrades)
    upgrades = _sample_options(_weigh_upgrades(catalog, units), rng.integers(0, 2 + min(base_count, 3)), rng)
    return Goal(
        workers=worker_count,
        bases=base_count,
        composition={str(names[unit]): round(rng.uniform(0.1, 1), 2) for unit in units},
        army_supply=army_supply,
        structures={str(names[structure]): int(rng.integers(1, 3)) for structure in structures},
        upgrades=[upgrade_names[catalog.upgrades[upgrade]] for upgrade in upgrades],
        wall=race != "Zerg" and bool(rng.random() < 0.3),
    )


def _sample_options(weights: np.ndarray, count: np.integer, rng: np.random.Generator) -> list[int]:
    return rng.choice(len(weights), count, replace=False, p=weights / weights.sum()).tolist()


def _weigh_upgrades(catalog: Catalog, units: list[int]) -> np.ndarray:
    """Each prerequisite that `units` do not share makes an upgrade three times less likely."""
    closure = np.linalg.matrix_power(catalog.requires + np.eye(len(catalog.requires)), 8) > 0
    extra_counts = (closure & ~closure[units].any(0)).sum(1)
    return (catalog.upgrades > 0) / 3.0**extra_counts
