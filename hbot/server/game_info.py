"""Builds one player's `ResponseGameInfo`."""

from s2clientprotocol import sc2api_pb2

from hbot.game.image_data import encode_image_data
from hbot.server.game import Game
from hbot.server.game_setup import get_spawned_races


def build_game_info(game: Game, player_id: int) -> sc2api_pb2.ResponseGameInfo:
    """Fill every field but the pathing grid, which changes during a game."""
    game_map = game.map
    info = sc2api_pb2.ResponseGameInfo(map_name=game_map.name, local_map_path=f"{game_map.name}.SC2Map")
    info.options.CopyFrom(game.joins[player_id - 1].options)
    for other_id, join, race in zip(game.player_ids, game.joins, game.races, strict=True):
        info.player_info.add(
            player_id=other_id,
            type=sc2api_pb2.Participant,
            race_requested=join.race or race,
            race_actual=race if other_id == player_id else None,
            player_name=join.player_name or None,
        )
    if not game.is_multiplayer:
        _add_computers(game, info)
    start_raw, terrain = info.start_raw, game_map.terrain
    for x, y in game_map.get_enemy_start_locations(player_id):
        start_raw.start_locations.add(x=x, y=y)
    start_raw.map_size.y, start_raw.map_size.x = terrain.cells.shape
    area = start_raw.playable_area
    area.p0.x, area.p0.y, area.p1.x, area.p1.y = terrain.playable_area
    start_raw.placement_grid.CopyFrom(encode_image_data(terrain.placement_grid))
    start_raw.terrain_height.CopyFrom(encode_image_data(terrain.heights))
    return info


def _add_computers(game: Game, info: sc2api_pb2.ResponseGameInfo) -> None:
    """List the requested opponents, although they have no units, or else the owner of the map's enemies."""
    for player in game.setup.player_setup:
        if player.type == sc2api_pb2.Computer:
            info.player_info.add(
                player_id=len(info.player_info) + 1,
                type=player.type,
                race_requested=player.race,
                difficulty=player.difficulty,
            )
    races = get_spawned_races(game.map, 2)
    if len(info.player_info) == 1 and (races or game.map.get_enemy_start_locations()):
        info.player_info.add(
            player_id=2,
            type=sc2api_pb2.Computer,
            race_requested=races[0] if races else "Zerg",
            difficulty=sc2api_pb2.VeryEasy,
        )
