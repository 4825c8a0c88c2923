"""Finding and loading maps: a task's terrain, units, time limit, score and options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hbot import file_io, validation
from hbot.errors import HbotError, match_choice
from hbot.game import duel, map_layout, map_migration, map_schema, unit_catalog, unit_types
from hbot.game.duel import Point
from hbot.game.ladder_generator import generate_layout
from hbot.game.map_schema import MAX_LOOPS as MAX_LOOPS
from hbot.game.option_specs import DEFAULT_CHANNEL as DEFAULT_CHANNEL
from hbot.game.option_specs import FLAT as FLAT
from hbot.game.option_specs import OptionSpec as OptionSpec
from hbot.game.option_specs import OrderSpec as OrderSpec
from hbot.game.option_specs import build_option
from hbot.game.spawns import NEUTRAL_OWNER
from hbot.game.start_layout import add_players, build_layout, find_start_location
from hbot.game.tables.definitions import read_definitions
from hbot.game.tables.loader import GameTables, load_tables, restrict_products
from hbot.game.tables.overrides import Overrides, apply_overrides
from hbot.game.terrain import Terrain
from hbot.validation import match_key_choice


@dataclass(frozen=True, eq=False)
class Map:
    """Unit types are dense ids of `tables`, except in option specs."""

    name: str
    path: Path
    version: int  # Of its file.
    description: str
    official: bool  # The real game has a map of this name.
    max_game_loops: int
    end_when_none_left: int  # The episode ends early when no unit of this type is left.
    victory: str  # One of `map_schema.VICTORY_CONDITIONS`.
    max_duel_loops: int
    fog: bool
    creep: bool  # All terrain starts with creep.
    auto_acquire: bool  # If False, player 1's units attack only the targets of their orders.
    minerals: tuple[float, float]
    terrain: Terrain
    spawns: np.ndarray
    start_locations: list[Point]  # Of all players.
    generator: str | None
    generator_seed: int | None  # If it is None, a duel's terrain is generated from the game's seed.
    allowed_unit_types: tuple[str, ...] | None  # None allows every type, and research.
    overrides: Overrides
    points_per_created: dict[int, int]
    points_per_destroyed: dict[int, int]  # A collected pickup counts as destroyed.
    points_per_rule: dict[str, int]
    option: OptionSpec | None  # The option that trains on this map.
    option_names: tuple[str, ...]
    variant_names: tuple[str, ...]
    channels: dict[str, tuple[str, ...]]  # Option names by channel. The others are on `DEFAULT_CHANNEL`.
    weights: str  # The bundled map whose weights play this one.
    training: tuple[str, ...]  # Setting overrides, as for `hbot train --set`.

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("tables", "game_data")}

    @cached_property
    def tables(self) -> GameTables:
        return load_tables(self.overrides)

    @cached_property
    def game_data(self) -> np.ndarray:
        """Shape (1,) of `GAME_DATA`, restricted to `allowed_unit_types`. Callers must not modify it."""
        if self.allowed_unit_types is None:
            return self.tables.record
        record = self.tables.record.copy()
        restrict_products(self.tables, record, self.allowed_unit_types)
        return record

    @property
    def observed_spawns(self) -> np.ndarray:
        """`spawns` with the ids of `hbot.game.unit_types`, in which each type has a fixed alliance."""
        observed_ids = np.array([0, *(entry.observed_id for entry in unit_catalog.get_catalog().values())])
        rows = self.spawns.copy()
        types = observed_ids[rows["unit_type"]]
        alliances = np.array([unit_types.NEUTRAL, unit_types.SELF, unit_types.ENEMY])[rows["owner"]]
        rows["unit_type"] = np.where(unit_types.ALLIANCE[types] == alliances, types, unit_types.OTHER)
        return rows

    @cached_property
    def player_start_locations(self) -> tuple[Point | None, Point | None]:
        """The first townhall of players 1 and 2 whose position is the same in every game, if there is one."""
        return find_start_location(self.spawns, 1), find_start_location(self.spawns, 2)

    def get_enemy_start_locations(self, player: int = 1) -> list[Point]:
        """Return the locations at which `player` must expect its opponent."""
        own_location = self.player_start_locations[player - 1]
        return [location for location in self.start_locations if duel.snap_townhall(location) != own_location]

    @property
    def supports_duel(self) -> bool:
        return len(self.start_locations) >= 2

    @property
    def seats_two_players(self) -> bool:
        """Whether two players can play it as it is, without `create_duel`."""
        return self.victory != "none" and {1, 2} <= {*self.spawns["owner"].tolist()}

    @property
    def supports_two_players(self) -> bool:
        return self.supports_duel or self.seats_two_players

    @property
    def supports_any_race(self) -> bool:
        """Whether `create_solo` can give player 1 a ladder start of another race."""
        return self.supports_duel and not self.seats_two_players and self.allowed_unit_types is None

    def create_solo(self, race: str, seed: int | None = None) -> "Map":
        """Return a one-player game in which a ladder start of `race` replaces the units of player 1.

        With `seed`, the terrain and the start location are those of player 1 in `create_duel`.
        """
        terrain, other_rows, locations = self._get_layout(seed, self.spawns["owner"] != 1)
        own_location = self.player_start_locations[0]
        if seed is not None or own_location is None:
            own_location = duel.sample_start_locations(locations, seed or 0)[0]
        rows = add_players(other_rows, terrain, [match_choice(race, duel.RACES, "race")], [own_location])
        return replace(self, official=False, terrain=terrain, spawns=rows, start_locations=locations)

    def _get_layout(self, seed: int | None, row_mask: np.ndarray) -> tuple[Terrain, np.ndarray, list[Point]]:
        """Return the terrain of the game with `seed`, the spawns in `row_mask`, and the start locations."""
        rows = self.spawns[row_mask]
        if seed is None or not self.generator or self.generator_seed is not None:
            return self.terrain, rows, self.start_locations
        terrain, neutral_tables, locations, _ = generate_layout(seed)
        generated_rows = map_layout.build_spawns(neutral_tables, terrain, is_numbered=False)
        return terrain, np.concatenate([generated_rows, rows[rows["table_number"] > 0]]), locations

    @property
    def is_melee(self) -> bool:
        """Whether `Hierarchy.load` and `hbot train` take it for the 1v1 game."""
        return self.generator is not None and not self.is_macro

    @property
    def is_macro(self) -> bool:
        """Whether its task is to meet a `hbot.Goal`."""
        return self.weights == "Macro"

    @property
    def is_scenario(self) -> bool:
        """Whether it is a fight between two teams, in which each unit of player 1 is an agent, as in SMAC."""
        return self.victory == "units" and self.seats_two_players and not (self.option or self.option_names)

    def create_duel(self, seed: int, races: Sequence[str]) -> "Map":
        """Return a 1v1 game on this map's terrain and neutral units, for players 1 and 2 of `races`."""
        if not self.supports_duel:
            raise HbotError(f"{self.path} has fewer than two start_locations; add them, or play on Melee")
        if len(races) != 2:
            raise HbotError(f"races must name two races, not {len(races)}")
        races = [match_choice(race, duel.RACES, "race") for race in races]
        terrain, neutral_rows, locations = self._get_layout(seed, self.spawns["owner"] == NEUTRAL_OWNER)
        try:
            rows = add_players(neutral_rows, terrain, races, duel.sample_start_locations(locations, seed))
        except HbotError as error:
            raise HbotError(f"{self.path}: {error}") from None
        return replace(
            self,
            official=False,
            max_game_loops=self.max_duel_loops,
            end_when_none_left=unit_types.NONE,
            victory="structures",
            fog=True,
            auto_acquire=True,
            terrain=terrain,
            spawns=rows,
            start_locations=locations,
            overrides=self.overrides if self.version > 1 else {},  # Version 1's balance is for one player.
            points_per_created={},
            points_per_destroyed={},
            points_per_rule=dict.fromkeys(self.points_per_rule, 0),
        )

    @cached_property
    def option_maps(self) -> list["Map"]:
        """The training map of each option that the controller selects from."""
        option_maps = [self] if self.option else [self._load_referenced(name) for name in self.option_names]
        folded_names = set()
        for option_map in option_maps:
            if option_map.option is None:
                raise HbotError(f"{self.path}: options names {option_map.name}, which has no [option] table")
            if option_map.name.casefold() in folded_names:
                raise HbotError(f"{self.path}: options names {option_map.name} twice; remove one")
            folded_names.add(option_map.name.casefold())
        return option_maps

    @cached_property
    def options(self) -> list[OptionSpec]:
        channel_by_option = {name: channel for channel, names in self.channels.items() for name in names}
        return [
            replace(option_map.option, channel=channel_by_option.get(option_map.name, DEFAULT_CHANNEL))
            for option_map in self.option_maps
            if option_map.option
        ]

    @property
    def flat_option(self) -> OptionSpec:
        """One option with the orders of all, for an agent without a hierarchy."""
        orders = dict.fromkeys(order for spec in self.options for order in spec.orders)
        if len({spec.is_per_unit for spec in self.options}) > 1:
            raise HbotError(f"{self.name} mixes options for marines with others, so it needs --agent options")
        return OptionSpec(FLAT, tuple(orders), self.max_game_loops, has_fog=self.fog)

    @property
    def max_event_reward(self) -> int:
        return max([1, *self.points_per_created.values(), *self.points_per_destroyed.values()])

    @property
    def variants(self) -> list["Map"]:
        """Additional training maps for the controller, so that its weights generalize."""
        return [self._load_referenced(name) for name in self.variant_names]

    def _load_referenced(self, name: str) -> "Map":
        try:
            return load_map(self.path.parent / name if _is_toml_path(name) else name)
        except HbotError as error:
            raise HbotError(f"{self.path}: {error}") from None


def get_bundled_maps() -> dict[str, Path]:
    return {path.stem: path for path in sorted(file_io.get_bundled_directory("maps").glob("*.toml"))}


def get_bundled_scenarios() -> dict[str, Path]:
    """SMAC's scenarios. They have no options, and so no Gymnasium id."""
    return {path.stem: path for path in sorted(file_io.get_bundled_directory("maps").glob("smac/*.toml"))}


def find_map(name: str | Path) -> Path | None:
    """Return the file of the bundled map `name` (case-insensitive), or else `name` if it is a file path."""
    for bundled_name, path in (get_bundled_maps() | get_bundled_scenarios()).items():
        if bundled_name.casefold() == str(name).casefold():
            return path
    path = Path(name).expanduser()
    return path if path.suffix.lower() == ".toml" or path.is_file() else None


def load_map(name: str | Path) -> Map:
    path = find_map(name)
    if path is None:
        raise HbotError(
            f"unknown map {str(name)!r}; choose from {', '.join(get_bundled_maps())}, "
            "a SMAC scenario from `hbot maps list`, or give a .toml file"
        )
    document = file_io.read_toml(path)
    for key, value in document.items():
        if key.casefold() == "version" and isinstance(value, int) and value > map_schema.VERSION:
            raise HbotError(f"{path} is from a newer hbot; upgrade hbot")
    try:
        return build_map(document, path)
    except HbotError as error:
        raise HbotError(f"{path}: {error}") from None
    except (TypeError, ValueError, AttributeError) as error:
        if validation.HAS_MSGSPEC:
            raise
        raise HbotError(f"{path} has an invalid value ({error}); install msgspec to find its key") from None


def build_map(document: dict[str, Any], path: Path) -> Map:
    """Build a map from the parsed TOML of the file `path`. Errors name the key, but not the file."""
    version = _get_version(document)
    try:
        return _build_current_map(
            map_migration.migrate_map(document) if version == 1 else document, path, version
        )
    except map_migration.MigrationError:
        raise
    except HbotError as error:
        rewrite_message = map_migration.restore_old_keys if version == 1 else map_migration.add_rename_hint
        raise HbotError(rewrite_message(str(error))) from None


def _get_version(document: dict[str, Any]) -> int:
    """Without the key, infer the version, so that the schema's error is about that key."""
    for key, value in document.items():
        if key.casefold() == "version":
            return validation.validate_value("version", value, map_schema.Version)
    return 1 if "loops" in map(str.casefold, document) else map_schema.VERSION


def _build_current_map(document: dict[str, Any], path: Path, version: int) -> Map:
    map_file, bundled_maps = validation.build_dataclass(map_schema.MapFile, document), get_bundled_maps()
    name = path.stem.encode(errors="replace").decode()  # protobuf rejects a Latin-1 name's surrogates.
    if map_file.option and any(path.parent / option_name != path for option_name in map_file.options):
        raise HbotError(
            "options and the [option] table exclude each other; remove [option] to train a controller over "
            "options, or remove options to train this map as one option"
        )
    terrain, rows, start_locations = build_layout(map_file)
    _check_overrides(map_file.overrides)
    score, end_type_name = map_file.score, map_file.end_when_none_left
    return Map(
        name=name,
        path=path,
        version=version,
        description=map_file.description,
        official=map_file.official and path in bundled_maps.values(),  # An edited copy is another task.
        max_game_loops=map_file.max_game_loops,
        end_when_none_left=unit_types.NONE
        if end_type_name == map_schema.NO_UNIT_TYPE
        else unit_catalog.get_dense_id(end_type_name),
        victory=map_file.victory,
        max_duel_loops=map_file.max_duel_loops,
        fog=map_file.fog,
        creep=map_file.creep,
        auto_acquire=map_file.auto_acquire,
        minerals=map_schema.get_range_bounds("minerals", map_file.minerals),
        terrain=terrain,
        spawns=rows,
        start_locations=start_locations,
        generator=map_file.generator,
        generator_seed=map_file.generator_seed,
        allowed_unit_types=map_file.allowed_unit_types,
        overrides=map_file.overrides,
        points_per_created=_index_by_unit_type(score.created),
        points_per_destroyed=_index_by_unit_type(score.destroyed),
        points_per_rule={
            "collected_minerals": score.collected_minerals,
            "collected_vespene": score.collected_vespene,
            "near_minerals": score.near_minerals,
            "blocks_path": score.blocks_path,
            "builder_distance": score.builder_distance,
        },
        option=build_option(map_file.option, name, map_file) if map_file.option else None,
        option_names=map_file.options,
        variant_names=map_file.variants,
        channels=_resolve_channels(map_file.channels, [str(path)] if map_file.option else map_file.options),
        weights=match_key_choice("weights", map_file.weights, bundled_maps),
        training=map_file.training,
    )


def _is_toml_path(name: str) -> bool:
    return name.lower().endswith(".toml")


def _index_by_unit_type(points_by_name: dict[str, int]) -> dict[int, int]:
    return {unit_catalog.get_dense_id(name): points for name, points in points_by_name.items()}


def _check_overrides(overrides: Overrides) -> None:
    try:
        apply_overrides(read_definitions(), overrides)
    except HbotError as error:
        raise HbotError("overrides" + str(error).removeprefix("units")) from None


def _resolve_channels(
    channels: dict[str, tuple[str, ...]], option_maps: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """Respell each channel's entries as the names of the options in `option_maps`."""
    if not channels:
        return {}
    if not option_maps:
        raise HbotError("channels requires options; add options or remove channels")
    option_names = [(find_map(name) or Path(name)).stem for name in option_maps]
    channel_by_option: dict[str, str] = {}
    for channel, entries in channels.items():
        for entry in entries:
            stem = Path(entry).stem if _is_toml_path(entry) else entry
            name = match_key_choice(f"channels.{channel}", stem, option_names)
            if channel_by_option.setdefault(name, channel) != channel:
                raise HbotError(
                    f"channels lists {name} under {channel_by_option[name]} and {channel}; keep one"
                )
    return {
        channel: tuple(name for name in channel_by_option if channel_by_option[name] == channel)
        for channel in channels
    }
