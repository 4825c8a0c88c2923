"""Builders of protocol messages, for replays that are recorded without a game."""

import math

import numpy as np
from s2clientprotocol import raw_pb2, sc2api_pb2

from hbot.game.image_data import encode_image_data
from hbot.game.tables.definitions import read_definitions
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.format import Player, Replay
from hbot.replay.frames import GameState
from hbot.replay.recorder import Recorder

MAP_SHAPE = 16, 24
STORM, STIM_BUFF, STIM_UPGRADE = 1, 27, 15
SCV, MARINE, MEDIVAC, COMMAND_CENTER, HATCHERY, ZERGLING, BURROWED_ROACH, MINERAL_FIELD = range(1, 9)  # Tags.


def create_unit(tag, name, owner, x, y, **fields):
    definition = read_definitions().units[name]
    defaults = {"radius": definition["radius"], "build_progress": 1, "display_type": raw_pb2.Visible}
    defaults |= dict.fromkeys(("health", "health_max"), definition["health"])
    position = {"x": x, "y": y}
    return raw_pb2.Unit(
        tag=tag, unit_type=definition["api_id"], owner=owner or 16, pos=position, **defaults | fields
    )


def create_response(player_id, loop, units, dead_tags=()):
    """Like the game, this omits the orders and weapon cooldowns of the enemy's units."""
    response = sc2api_pb2.ResponseObservation(observation={"game_loop": loop})
    response.observation.raw_data.event.dead_units.extend(dead_tags)
    response.observation.raw_data.units.extend(units)
    for unit in response.observation.raw_data.units:
        unit.alliance = {player_id: raw_pb2.Self, 16: raw_pb2.Neutral}.get(unit.owner, raw_pb2.Enemy)
        for name in ("orders", "weapon_cooldown", "engaged_target_tag") * (unit.owner != player_id):
            unit.ClearField(name)
    return response


def start_duel(player_ids=(1, 2), on_frame=None):
    """Return a recorder and its players' by id. The map is one cliff level higher in the west."""
    replay = Replay("Yard", "sim", 7, [Player("Alpha", "Terran"), Player("Beta", "Random")])
    recorder, info, is_open = (
        Recorder(replay, on_frame),
        sc2api_pb2.ResponseGameInfo(),
        np.zeros(MAP_SHAPE, bool),
    )
    is_open[1:-1, 1:-1] = True
    heights = np.tile(np.where(np.arange(MAP_SHAPE[1]) < 8, 207, 191), (MAP_SHAPE[0], 1))
    info.start_raw.MergeFrom(
        raw_pb2.StartRaw(
            placement_grid=encode_image_data(is_open),
            pathing_grid=encode_image_data(is_open),
            terrain_height=encode_image_data(heights),
            playable_area={"p0": {"x": 1, "y": 1}, "p1": {"x": 23, "y": 15}},
        )
    )
    info.player_info.add(player_id=2, race_actual="Zerg")
    game_data = sc2api_pb2.ResponseData(
        units=[{"unit_id": 48, "name": "Marine"}],
        abilities=[{"ability_id": 23, "friendly_name": "Attack"}],
        effects=[{"effect_id": STORM, "name": "PsiStorm"}],
        buffs=[{"buff_id": STIM_BUFF, "name": "Stimpack"}],
        upgrades=[{"upgrade_id": STIM_UPGRADE, "name": "Stimpack"}],
    )
    player_recorders = {player_id: recorder.add_player(player_id) for player_id in player_ids}
    for player_recorder in player_recorders.values():
        player_recorder.record_game_data(game_data)
        player_recorder.record_game_info(info)
    return recorder, player_recorders


def create_duel_response(player_id, loop):
    """Each player sees one half of the map. A zergling runs into player 1's half and is shot dead.

    The marine fires at loops 64, 80 and 96. Player 1 has a snapshot of the hatchery, and wins at loop 160.
    """
    is_fighting = 64 <= loop <= 96
    weapon = {"weapon_cooldown": 15 - loop % 16, "engaged_target_tag": ZERGLING * (loop < 96)}
    weapon |= {
        "orders": [{"ability_id": 23, "target_unit_tag": ZERGLING}] * (loop < 96),
        "buff_ids": [STIM_BUFF],
    }
    units = [
        create_unit(SCV, "SCV", 1, 2.5, 12.5, orders=[{"ability_id": 295, "target_unit_tag": MINERAL_FIELD}]),
        create_unit(MARINE, "Marine", 1, 7.5, 3.5, **weapon if is_fighting else {}),
        create_unit(MEDIVAC, "Medivac", 1, 9.5, 12.5, is_flying=True, energy=50, energy_max=200),
        create_unit(COMMAND_CENTER, "CommandCenter", 1, 4.5, 8.5),
        create_unit(HATCHERY, "Hatchery", 2, 19.5, 8.5),
        create_unit(BURROWED_ROACH, "RoachBurrowed", 2, 20.5, 3.5, is_burrowed=True),
        create_unit(MINERAL_FIELD, "MineralField", 0, 3, 13.5, mineral_contents=1800),
    ]
    if loop < 96:
        units.append(
            create_unit(ZERGLING, "Zergling", 2, 14.5 - min(loop, 64) / 16, 3.5, health=35 - loop // 8)
        )
    units = [unit for unit in units if unit.owner == player_id or (unit.pos.x < 12) == (player_id == 1)]
    if player_id == 1:
        units.append(create_unit(105, "Hatchery", 2, 19.5, 8.5, display_type=raw_pb2.Snapshot, health=0))
    else:
        units.append(create_unit(108, "MineralField", 0, 3, 13.5, display_type=raw_pb2.Snapshot, health=0))
    response = create_response(player_id, loop, units, [ZERGLING] * (loop == 96))
    observation, xs = response.observation, np.tile(np.arange(MAP_SHAPE[1]), (MAP_SHAPE[0], 1))
    map_state = observation.raw_data.map_state
    map_state.visibility.CopyFrom(encode_image_data(np.where((xs < 12) == (player_id == 1), 2, 1)))
    map_state.creep.CopyFrom(encode_image_data((xs >= 16 - loop // 64) & (player_id == 2)))
    common, observation.score.score = observation.player_common, 1000 * player_id + loop
    common.minerals, common.vespene, common.food_used, common.food_cap = (
        loop,
        10 * player_id,
        12 + player_id,
        15,
    )
    observation.score.score_details.lost_minerals.army = 25 * (player_id == 2 and loop >= 96)
    observation.raw_data.player.upgrade_ids.extend([STIM_UPGRADE] * (player_id == 1 and loop >= 48))
    if player_id == 2 and 112 <= loop < 144:
        observation.raw_data.effects.add(
            effect_id=STORM, alliance=raw_pb2.Self, pos=[{"x": 14, "y": 12}], radius=1.5
        )
    if loop == 160:
        response.player_result.add(player_id=1, result=sc2api_pb2.Victory)
        response.player_result.add(player_id=2, result=sc2api_pb2.Defeat)
    return response


def record_duel(step_sizes=(4, 8), on_frame=None):
    """`step_sizes` has an entry for each observed player."""
    recorder, player_recorders = start_duel(range(1, len(step_sizes) + 1), on_frame)
    for loop in range(161):
        for player_id, step_size in enumerate(step_sizes, 1):
            if loop % step_size == 0 or loop == 160:
                player_recorders[player_id].record_observation(create_duel_response(player_id, loop))
    recorder.finish()
    return recorder.replay


def record_battles():
    """Two battles on a large map. Alpha wins the first and the game, and Beta the second."""
    replay = Replay(
        "Plain", "sim", 7, [Player("Alpha", "Terran", "Victory"), Player("Beta", "Zerg", "Defeat")]
    )
    replay.terrain, replay.playable_area = ["." * 96] * 96, [0, 0, 96, 96]
    recorder = Recorder(replay)
    player_recorders = {player_id: recorder.add_player(player_id) for player_id in (1, 2)}
    death_loops = [
        (create_unit(1, "Zergling", 2, 20, 20), 320),
        (create_unit(2, "Marine", 1, 16, 20), 352),
        (create_unit(3, "Roach", 2, 22, 18), 384),
        (create_unit(4, "Marauder", 1, 16, 16), math.inf),
        (create_unit(5, "SiegeTank", 1, 75, 70), 960),
        (create_unit(6, "Baneling", 2, 77, 70), 992),
        (create_unit(7, "Hydralisk", 2, 80, 74), math.inf),
        (create_unit(8, "Thor", 1, 70, 66), math.inf),
    ]
    for loop in range(0, 1281, 32):
        units = [unit for unit, death_loop in death_loops if loop < death_loop]
        dead_tags = [unit.tag for unit, death_loop in death_loops if loop == death_loop]
        for player_id, player_recorder in player_recorders.items():
            player_recorder.record_observation(create_response(player_id, loop, units, dead_tags))
    return replay


def add_agent_decisions(replay):
    """Both players have 80 options on three channels. Player n's army runs option 70 + n from loop 64."""
    for player_id, player in enumerate(replay.players, 1):
        recorder = DecisionRecorder(player)
        recorder.record_options(
            [(f"Option{index}", False) for index in range(1, 81)], ["economy", "production", "army"]
        )
        for loop, action, channel in (
            (0, 3, 0),
            (0, 0, 2),
            (16, 40, 1),
            (32, 41, 1),
            (48, 0, 1),
            (64, 70 + player_id, 2),
        ):
            probabilities = np.bincount([action, action, action, 80], minlength=81) / 4
            win_probability = 0.5 + (loop == 64) * (0.3 if player_id == 1 else -0.2)
            recorder.record_decision(
                loop, action, channel, probabilities=probabilities, win_probability=win_probability
            )
            recorder.record_goal(loop, f"{player_id + (loop >= 48)} bases")
    return replay


def record_steps(*steps, step_size=16):
    """Record player 1's observations. A step is its units and its dead tags."""
    recorder, player_recorders = start_duel([1])
    for index, (units, dead_tags) in enumerate(steps):
        player_recorders[1].record_observation(create_response(1, index * step_size, units, dead_tags))
    recorder.finish()
    return recorder.replay


def get_state(replay, loop=None):
    """Return the state after the last frame at or before `loop`."""
    state = GameState(replay.terrain, len(replay.players))
    for frame in replay.frames:
        if loop is None or frame["loop"] <= loop:
            state.apply_frame(frame)
    return state


def get_named_units(replay, loop=None):
    """Return the type name and the row of each present unit."""
    units = get_state(replay, loop).units.get_units().values()
    return [(replay.unit_types[str(unit.unit_type)]["name"], unit) for unit in units]


def list_events(replay, key):
    """Return the "shots" or "deaths", with type names for ids."""
    table = get_state(replay).units

    def get_name(unit_id):
        return replay.unit_types[str(table.get_unit(unit_id).unit_type)]["name"] if unit_id else None

    return [(loop, *map(get_name, ids)) for frame in replay.frames for loop, *ids in frame.get(key, ())]
