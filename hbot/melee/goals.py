"""The macro goals that a controller selects from: an investment, and one of its race's compositions."""

import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.goal import MAX_BASES, Goal

INVESTMENTS = ("Economy", "Balanced", "Army")
ECONOMY, BALANCED, ARMY = range(len(INVESTMENTS))
COMPOSITIONS = ("Light", "Heavy", "AntiAir", "Air")
LIGHT, HEAVY, ANTI_AIR, AIR = range(len(COMPOSITIONS))

MAX_WORKERS, MIN_WORKERS, WORKER_LEAD = 64, 16, 8
EXPANSION_SATURATION = 0.78  # `ECONOMY` adds a base once the workers fill this share of their capacity.
ARMY_LEADS = {ECONOMY: 0.55, BALANCED: 0.75, ARMY: 1.1}  # The goal leads the army by this supply per worker.
SUPPLY_LEAD_PER_WORKER = 0.25
BUNKER_COUNTS, MAX_BUNKER_WORKERS = {ECONOMY: 0, BALANCED: 1, ARMY: 2}, 48
SUPPLY_STEP = 4  # Goals are rounded to it, so that few are built.
SURPLUS_MINERALS, MAX_SURPLUS = 450, 3  # Each such bank adds producers, and a share of the basic unit.
# The macro alone adds only the producers that finish the goal in time, which its research makes long.
_WORKER_OFFSETS = {ECONOMY: -8, BALANCED: -2, ARMY: 3}


class _RaceProducts(NamedTuple):
    basic_unit: str  # It costs no vespene.
    producer: str | None = None
    supply_structure: str | None = None
    workers_per_producer: float = 1


_PRODUCTS = {
    "Terran": _RaceProducts("Marine", "Barracks", "SupplyDepot", 7.5),
    "Zerg": _RaceProducts("Zergling"),
    "Protoss": _RaceProducts("Zealot", "Gateway", "Pylon", 9),
}


@cache
def _read_compositions() -> dict[str, dict[str, list[dict[str, Any]]]]:
    return tomllib.loads((files("hbot.melee") / "compositions.toml").read_text(encoding="utf-8"))


def create_goal(race: str, investment: int, composition: int, summary: np.void) -> Goal:
    """`ECONOMY` expands, `BALANCED` saturates the present bases, and `ARMY` adds no worker."""
    workers, bases, capacity = (int(summary[name]) for name in ("workers", "bases", "worker_capacity"))
    products, surplus = _PRODUCTS[race], min(int(summary["minerals"]) // SURPLUS_MINERALS, MAX_SURPLUS)
    army_supply = summary["army_supply"] + ARMY_LEADS[investment] * max(workers, MIN_WORKERS)
    tier_count = sum(
        workers >= tier["workers"] for tier in _read_compositions()[race][COMPOSITIONS[composition]]
    )
    structures: dict[str, int] = {}
    if products.producer:
        count = int((workers + _WORKER_OFFSETS[investment]) / products.workers_per_producer)
        structures[products.producer] = max(count, 1) + surplus
    if products.supply_structure:  # The macro alone buys supply only for what the goal lacks.
        supply = min(summary["supply_used"] + SUPPLY_LEAD_PER_WORKER * workers, MAX_SUPPLY)
        structures[products.supply_structure] = int((supply - 14 * bases) / 8 + 1)
    if race == "Terran" and summary["army_supply"] and workers < MAX_BUNKER_WORKERS:
        structures["Bunker"] = BUNKER_COUNTS[investment]
    workers = workers // 2 * 2
    if investment == ARMY:
        workers = max(workers, MIN_WORKERS)
    elif investment == ECONOMY and EXPANSION_SATURATION * capacity <= workers and capacity < MAX_WORKERS:
        workers, bases = workers + WORKER_LEAD, bases + 1
    else:
        workers = min(capacity, workers + WORKER_LEAD)
    workers, bases = min(workers, MAX_WORKERS), min(max(bases, 1), MAX_BASES)
    if not products.producer:
        structures["Hatchery"] = bases + min(surplus, 2)
    army_supply = min(SUPPLY_STEP * round(army_supply / SUPPLY_STEP), MAX_SUPPLY - workers)
    return _build_goal(
        race, composition, tier_count, surplus, workers, bases, army_supply, tuple(structures.items())
    )


@lru_cache(maxsize=8192)
def _build_goal(
    race: str,
    composition: int,
    tier_count: int,
    surplus: int,
    workers: int,
    bases: int,
    army_supply: int,
    structures: tuple[tuple[str, int], ...],
) -> Goal:
    tiers = _read_compositions()[race][COMPOSITIONS[composition]][:tier_count]
    shares, basic_unit = (
        [tier["composition"] for tier in tiers if "composition" in tier][-1],
        _PRODUCTS[race].basic_unit,
    )
    return Goal(
        workers=workers,
        bases=bases,
        composition=shares | {basic_unit: shares.get(basic_unit, 0) + 0.3 * surplus},
        army_supply=army_supply,
        structures={name: count for name, count in structures if count > 0},
        upgrades=[name for tier in tiers for name in tier.get("upgrades", ())],
    )
