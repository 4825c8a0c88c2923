"""`hbot.Goal`: what the macro should have."""

import difflib
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from hbot import file_io, validation
from hbot.errors import HbotError
from hbot.game.duel import RACES, WORKER_COUNT
from hbot.game.tables.loader import load_tables
from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.catalog import get_catalog

Name = Enum | str  # python-sc2's `UnitTypeId` or `UpgradeId`, or its name in any letter case.

MAX_BASES, MAX_COUNT = 16, 100
MAX_SHARE = 1_000_000  # Keeps the sum of the shares finite.


@dataclass(frozen=True)
class Goal:
    """Each count is a minimum to have at once. It is immutable: use `dataclasses.replace`."""

    workers: int = WORKER_COUNT
    bases: int = 1  # Townhalls that have minerals left.
    composition: Mapping[Any, float] = field(default_factory=dict)  # Relative shares of `army_supply`.
    army_supply: float | None = None  # By default, all that `workers` and `units` leave of 200.
    structures: Mapping[Any, int] = field(default_factory=dict)
    upgrades: Iterable[Name] = ()
    wall: bool = False  # At the main ramp.
    units: Mapping[Any, int] = field(default_factory=dict)  # Exact counts, in addition to the composition.

    def __post_init__(self) -> None:
        _check_number("workers", self.workers, MAX_SUPPLY, numbers.Integral)
        _check_number("bases", self.bases, MAX_BASES, numbers.Integral)
        if not isinstance(self.wall, bool):
            raise HbotError(f"goal: wall must be true or false, not {self.wall!r:.40}")
        if isinstance(self.upgrades, str | Mapping) or not isinstance(self.upgrades, Iterable):
            raise HbotError(f"goal: upgrades must be a list, not {self.upgrades!r:.40}")
        object.__setattr__(self, "upgrades", tuple(self.upgrades))
        for key in ("composition", "structures", "units"):
            if not isinstance(entries := getattr(self, key), Mapping):
                raise HbotError(f"goal: {key} must map unit types to numbers, not {entries!r:.40}")
            object.__setattr__(self, key, MappingProxyType(dict(entries)))
        if self.army_supply is not None:
            _check_number("army_supply", self.army_supply, MAX_SUPPLY, numbers.Real)
            if self.army_supply and not any(self.composition.values()):
                raise HbotError(
                    f"goal: army_supply = {self.army_supply} needs a composition with a positive share"
                )
        if race := self.find_race():
            self.count_products(race)

    def __reduce__(self) -> tuple[object, tuple[Any, ...]]:
        values = (getattr(self, item.name) for item in fields(self))
        return Goal, tuple(dict(value) if isinstance(value, Mapping) else value for value in values)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file whose keys are the arguments of `Goal`."""
        table = file_io.read_toml(Path(path).expanduser())
        try:
            return cls.from_table(table)
        except HbotError as error:
            raise HbotError(f"{path}: {str(error).removeprefix('goal: ')}") from None

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Self:
        keys = [item.name for item in fields(cls)]
        values = validation.fold_keys(table, keys, "", ())
        for key, value in values.items():
            if isinstance(value, dict):
                validation.fold_keys(value, None, f"{key}.", keys)
        return cls(**values)

    def find_race(self) -> str | None:
        """Return the race of the first unit type or upgrade that it names, or None if it suits any race."""
        tables = load_tables()
        for key in ("composition", "structures", "units"):
            for name in getattr(self, key):
                name = _match_name(key, name, tables.units)
                if (race := tables.units[name].get("race")) not in RACES:
                    raise HbotError(f"goal: {key} has {name}, which no race can produce; remove it")
                return str(race)
        for name in self.upgrades:
            upgrade = tables.upgrade_by_name[_match_name("upgrades", name, tables.upgrades)]
            return next(race for race in RACES if upgrade in get_catalog(race).option_by_upgrade)
        return None

    def count_products(self, race: str) -> dict[int, int]:
        """Return its count for each option of the race's catalog, or raise if it is impossible."""
        catalog = get_catalog(race)
        if self.wall and race == "Zerg":
            raise HbotError("goal: wall is impossible for Zerg, which has no creep at its ramp; remove it")
        counts = {catalog.worker: self.workers, catalog.expand: self.bases}
        for key in ("structures", "units"):
            for option, count in self._resolve_entries(key, race).items():
                counts[option] = int(count)
        for name in self.upgrades:
            name = _match_name("upgrades", name, catalog.tables.upgrades)
            if (upgrade := catalog.tables.upgrade_by_name[name]) not in catalog.option_by_upgrade:
                raise HbotError(f"goal: upgrades has {name}, which {race} cannot research; remove it")
            counts[catalog.option_by_upgrade[upgrade]] = 1
        used_supply = sum(float(catalog.unit_supply[option]) * count for option, count in counts.items())
        if (total := used_supply + (self.army_supply or 0)) > MAX_SUPPLY:
            raise HbotError(
                f"goal: workers, units and army_supply take {total:g} supply, and the limit is {MAX_SUPPLY}"
            )
        shares = {
            option: share for option, share in self._resolve_entries("composition", race).items() if share
        }
        supplies = {option: float(catalog.unit_supply[option]) for option in shares}
        room = MAX_SUPPLY - used_supply
        for option, count in _apportion(
            shares, supplies, room if self.army_supply is None else self.army_supply, room
        ).items():
            counts[option] = counts.get(option, 0) + count
        return counts

    def describe(self) -> str:
        def format_name(name: Name) -> str:
            return name.name.title() if isinstance(name, Enum) else name

        total = sum(self.composition.values()) or 1
        return ", ".join(
            [
                f"{self.workers} workers",
                f"{self.bases} base" + "s" * (self.bases != 1),
                *[f"{self.army_supply or 0:g} army supply"] * bool(self.army_supply),
                *(f"{share / total:.0%} {format_name(name)}" for name, share in self.composition.items()),
                *(
                    f"{count} {format_name(name)}"
                    for name, count in {**self.units, **self.structures}.items()
                ),
                *map(format_name, self.upgrades),
                *["wall"] * self.wall,
            ]
        )

    def _resolve_entries(self, key: str, race: str) -> dict[int, float]:
        catalog, values = get_catalog(race), dict[int, float]()
        for name, value in getattr(self, key).items():
            name = _match_name(key, name, catalog.tables.units)
            if key == "composition":
                _check_number(f"{key}.{name}", value, MAX_SHARE, numbers.Real)
            else:
                _check_number(
                    f"{key}.{name}", value, 2 * MAX_SUPPLY if key == "units" else MAX_COUNT, numbers.Integral
                )
            option = catalog.option_by_product.get(
                catalog.get_base_type(catalog.tables.unit_type_by_name[name])
            )
            if option is None:
                raise HbotError(f"goal: {key} has {name}, which {race} cannot produce; remove it")
            expected_key = "structures" if catalog.is_structure[option] else "units"
            if option == catalog.worker:
                expected_key = "workers"
            elif key == "composition" and catalog.unit_supply[option]:
                expected_key = key
            if key != expected_key:
                raise HbotError(f"goal: {key} has {name}; give its count under {expected_key} instead")
            values[option] = values.get(option, 0) + value
        return values


def resolve_goal(goal: Goal | str | Path) -> Goal:
    goal = Goal.load(goal) if isinstance(goal, str | Path) else goal
    if not isinstance(goal, Goal):
        raise HbotError(f"goal must be an hbot.Goal or the path of a TOML file, not {goal!r:.40}")
    return goal


def _check_number(key: str, value: Any, maximum: int, number_type: type) -> None:
    is_number = isinstance(value, number_type) and not isinstance(value, bool)
    if not is_number or not 0 <= value <= maximum:
        noun = "an integer" if number_type is numbers.Integral else "a number"
        raise HbotError(f"goal: {key} must be {noun} from 0 to {maximum}, not {value!r:.40}")


def _match_name(key: str, name: Name, choices: Iterable[str]) -> str:
    text = name.name if isinstance(name, Enum) else name
    if not isinstance(text, str):
        raise HbotError(f"goal: {key} has {name!r:.40}; give a python-sc2 id or its name")
    choice_by_key = {choice.casefold(): choice for choice in choices}
    if (folded := text.casefold().replace(" ", "").replace("_", "")) in choice_by_key:
        return choice_by_key[folded]
    similar = [choice_by_key[match] for match in difflib.get_close_matches(folded[:60], choice_by_key, 1)]
    hint = f"did you mean {similar[0]}?" if similar else "use python-sc2's names"
    raise HbotError(f"goal: {key} has the unknown name {text!r:.40}; {hint}")


def _apportion(
    shares: dict[int, float], supplies: dict[int, float], total: float, limit: float
) -> dict[int, int]:
    """Return unit counts whose supply is near `shares` of `total`, and reaches it if `limit` allows."""
    quotas = {option: total * share / sum(shares.values()) for option, share in shares.items()}
    counts = {option: int(quota / supplies[option] + 1e-9) for option, quota in quotas.items()}
    while (used := sum(count * supplies[option] for option, count in counts.items())) < total:
        if not (options := [option for option in counts if used + supplies[option] <= limit]):
            break
        counts[max(options, key=lambda option: quotas[option] / supplies[option] - counts[option])] += 1
    return counts
