"""Converts a player's replay events into a build order."""

from dataclasses import dataclass
from typing import Any

from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

from hbot.game.tables.definitions import Definition, read_definitions
from hbot.game.unit_types import LOOPS_PER_SECOND

UNITS, ABILITIES, _, _ = read_definitions()
CHRONO_BOOST_SAVING = 224  # The most game loops that one chrono boost saves.
ADD_ON_OFFSET = Point2((2.5, -0.5))


@dataclass(eq=False)
class Item:
    """Ids are the replay's unit ids. The bot reads neither `real_loop` nor `is_scored`."""

    name: str
    category: str  # An ability category of the game data, "LIFT" or "CANCEL".
    ability: AbilityId
    real_loop: float  # At which it started.
    actor_types: frozenset[UnitTypeId] = frozenset()
    actor_id: int | None = None  # If it is None, any unit of `actor_types` may act.
    product_id: int | None = None
    position: Point2 | None = None  # For "LIFT", where the structure lands, if the replay shows it.
    minerals: int = 0
    vespene: int = 0
    duration: float = 0
    required_type: UnitTypeId | None = None
    is_chrono_boosted: bool = False

    @property
    def is_scored(self) -> bool:
        return self.minerals + self.vespene > 0


def get_type_id(name: str) -> UnitTypeId:
    return UnitTypeId(UNITS[name]["api_id"])


def find_ability(key: str, value: str, *categories: str) -> str | None:
    """Return the name of the first ability of `categories` whose `key` is `value`, ignoring case."""
    for name, ability in ABILITIES.items():
        if ability["category"] in categories and ability.get(key, "").casefold() == value.casefold():
            return name
    return None


def get_actor_names(ability_name: str) -> list[str]:
    return [name for name, unit in UNITS.items() if ability_name in unit["abilities"]]


def create_item(ability_name: str, real_loop: float, **fields: Any) -> Item:
    ability: Definition = ABILITIES[ability_name]
    return Item(
        name=ability.get("product") or ability["upgrade"],
        category=ability["category"],
        ability=AbilityId(ability["api_id"]),
        real_loop=real_loop,
        actor_types=frozenset(map(get_type_id, get_actor_names(ability_name))),
        minerals=ability.get("minerals", 0),
        vespene=ability.get("vespene", 0),
        duration=ability["duration"] * LOOPS_PER_SECOND,
        required_type=get_type_id(ability["required_type"]) if "required_type" in ability else None,
        **fields,
    )


def extract_items(events: list[list[Any]]) -> list[Item]:
    """Return the items in the order of their starts. Creep tumors, MULEs and mode changes are left out."""
    parser = _EventParser()
    for loop, event_type, name, *arguments in events:
        if parse_event := getattr(parser, f"parse_{event_type}", None):
            parse_event(loop, name, *arguments)
    return sorted(parser.items, key=lambda item: item.real_loop)


class _EventParser:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self._type_names: dict[int, str] = {}
        self._positions: dict[int, Point2] = {}
        self._unfinished_ids: set[int] = set()
        self._egg_loops: dict[int, int] = {}
        self._idle_loops: dict[int, int] = {}  # When each structure last finished something.
        self._first_done_loops: dict[str, int] = {}
        self._lifts: dict[int, Item] = {}  # Each structure's latest.
        self._landed_ids: list[int] = []

    def parse_initial(self, loop: int, name: str, unit_id: int, *position: float) -> None:
        self._type_names[unit_id] = name

    def parse_start(self, loop: int, name: str, unit_id: int, x: float, y: float) -> None:
        self._type_names[unit_id], self._positions[unit_id] = name, Point2((x, y))
        ability_name = find_ability("product", name.removesuffix("Rich"), "BUILD", "BUILD_ADD_ON", "WARP_IN")
        if ability_name is None or not ABILITIES[ability_name].get("minerals"):
            return
        item = create_item(ability_name, loop, product_id=unit_id, position=Point2((x, y)))
        if item.category == "BUILD_ADD_ON":
            item.actor_id = self._find_host(item, Point2((x, y)) - ADD_ON_OFFSET)
        self._unfinished_ids.add(unit_id)
        self.items.append(item)

    def parse_done(self, loop: int, name: str, unit_id: int) -> None:
        self._unfinished_ids.discard(unit_id)
        self._idle_loops[unit_id] = loop
        self._first_done_loops.setdefault(name, loop)

    def parse_gone(self, loop: int, name: str, unit_id: int) -> None:
        if unit_id in self._unfinished_ids:
            ability = AbilityId.CANCEL_BUILDINPROGRESS
            self.items.append(Item(name, "CANCEL", ability, loop, actor_id=unit_id))

    def parse_born(self, loop: int, name: str, unit_id: int, maker_id: int | None = None) -> None:
        self._type_names[unit_id] = name
        if maker_id in self._egg_loops:  # The second of two zerglings finds no egg.
            for larva_ability in UNITS["Larva"]["abilities"]:
                if ABILITIES[larva_ability]["product"] == name:
                    self.items.append(create_item(larva_ability, self._egg_loops.pop(maker_id)))
        elif maker_id is not None and (ability_name := find_ability("product", name, "TRAIN")):
            # Of a reactor's two units, the second does not wait for the first; only Protoss needs the bound.
            is_protoss = UNITS[name]["race"] == "Protoss"
            self._add_finished_item(
                ability_name, loop, maker_id, self._idle_loops.get(maker_id, 0) * is_protoss
            )
            self._idle_loops[maker_id] = loop

    def parse_upgrade(self, loop: int, name: str) -> None:
        if ability_name := find_ability("upgrade", name, "RESEARCH"):
            actor_loop = self._first_done_loops.get(get_actor_names(ability_name)[0], 0)
            self._add_finished_item(ability_name, loop, None, actor_loop)

    def parse_morph(self, loop: int, name: str, unit_id: int) -> None:
        old_name, self._type_names[unit_id] = self._type_names.get(unit_id, ""), name
        unit = UNITS.get(name, {"flags": ()})
        if name == "Egg":
            self._egg_loops[unit_id] = loop
        elif name == f"{old_name}Flying" and (ability_name := find_ability("product", name, "MORPH")):
            lift = self._lifts[unit_id] = create_item(ability_name, loop, actor_id=unit_id)
            lift.category, lift.real_loop = "LIFT", loop - lift.duration
            self._positions.pop(unit_id, None)
            self.items.append(lift)
        elif old_name == f"{name}Flying":
            self._landed_ids.append(unit_id)
        elif "detached_type" in unit and self._landed_ids:
            self._set_landing_position(self._landed_ids[-1], self._positions[unit_id] - ADD_ON_OFFSET)
        elif ability_name := find_ability("intermediate", name, "MORPH"):
            self.items.append(create_item(ability_name, loop))
        elif unit.get("width") and (ability_name := find_ability("product", name, "MORPH")):
            is_paid = ABILITIES[ability_name].get("minerals", 0) > 0
            if is_paid:
                self._add_finished_item(ability_name, loop, unit_id, 0)

    def _add_finished_item(self, ability_name: str, loop: int, actor_id: int | None, min_loop: int) -> None:
        """A replay has only its end. If its duration would start it before `min_loop`, it was boosted."""
        item = create_item(ability_name, loop, actor_id=actor_id)
        required_loop = self._first_done_loops.get(ABILITIES[ability_name].get("required_type", ""), 0)
        item.real_loop = max(loop - item.duration, min_loop, required_loop)
        saved_loops = item.duration - (loop - item.real_loop)
        item.is_chrono_boosted = saved_loops > min(item.duration / 3, CHRONO_BOOST_SAVING) / 2
        self.items.append(item)

    def _find_host(self, add_on: Item, position: Point2) -> int | None:
        """A structure that has landed has no known position until it gets an add-on."""
        for unit_id, other_position in reversed(self._positions.items()):
            if other_position == position:
                return unit_id
        for unit_id in reversed(self._landed_ids):
            if (
                unit_id not in self._positions
                and get_type_id(self._type_names[unit_id]) in add_on.actor_types
            ):
                self._set_landing_position(unit_id, position)
                return unit_id
        return None

    def _set_landing_position(self, unit_id: int, position: Point2) -> None:
        self._positions[unit_id] = self._lifts[unit_id].position = position
