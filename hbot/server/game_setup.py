"""Resolves the map and the races of a game from `create_game` and the players' `join_game` requests."""

import random
from collections.abc import Sequence

from s2clientprotocol import common_pb2, sc2api_pb2

from hbot.game.duel import RACES
from hbot.game.maps import Map
from hbot.server.errors import RequestError


def get_spawned_races(game_map: Map, player_id: int) -> list[str]:
    """Return the races of the units that the map gives to `player_id`, in the order of its tables."""
    tables, spawns = game_map.tables, game_map.spawns
    unit_types = spawns["unit_type"][spawns["owner"] == player_id].tolist()
    races = (tables.units[tables.unit_type_names[unit_type]]["race"] for unit_type in unit_types)
    return [race for race in dict.fromkeys(races) if race in RACES]


def check_player_count(game_map: Map, participant_count: int, has_computer: bool = False) -> None:
    """Raise RequestError unless `participant_count` clients can play `game_map`."""
    if participant_count == 2 and not game_map.supports_two_players:
        raise RequestError(f"{game_map.name} is a one-player map; two participants need a map such as Melee")
    if participant_count == 1 and has_computer and game_map.generator and game_map.supports_duel:
        raise RequestError(
            f"the simulator has no Computer opponent for {game_map.name} yet; play against another bot"
        )


def resolve_game(
    game_map: Map, seed: int, joins: Sequence[sc2api_pb2.RequestJoinGame]
) -> tuple[Map, list[str]]:
    """Return the map with every player's initial units, and each participant's race."""
    check_player_count(game_map, len(joins))
    requested_races = [common_pb2.Race.Name(join.race) for join in joins]
    random_races = random.Random(seed).choices(list(RACES), k=len(joins))
    races = [
        race if race in RACES else random_race
        for race, random_race in zip(requested_races, random_races, strict=True)
    ]
    if len(joins) == 2 and not game_map.seats_two_players:
        return game_map.create_duel(seed, (races[0], races[1])), races
    if game_map.is_macro:
        return game_map.create_solo(races[0], seed), races
    if game_map.supports_any_race and races[0] not in get_spawned_races(game_map, 1):
        return game_map.create_solo(races[0]), races
    races = []
    for player_id, race in enumerate(requested_races, start=1):
        spawned_races = get_spawned_races(game_map, player_id) or list(RACES)
        if race in RACES and race not in spawned_races:
            raise RequestError(
                f"join_game: player {player_id} of {game_map.name} is {spawned_races[0]}, not {race}"
            )
        races.append(race if race in RACES else spawned_races[0])
    return game_map, races
