"""Applying one player's debug commands."""

from s2clientprotocol import debug_pb2

from hbot.server.errors import RequestError
from hbot.server.game import Game
from hbot.server.lobby import PLAYER_IDS
from hbot.sim.kernels import debug
from hbot.sim.primitives import get_opponent
from hbot.sim.state import NEUTRAL_PLAYER, NO_UNIT

CHEAT_AMOUNT = 5000
MAX_RESOURCE_AMOUNT = 1 << 29  # The Melee score, a sum of both resources and more, has 31 bits.
RESOURCES_BY_CHEAT = {"minerals": ["minerals"], "gas": ["vespene"], "all_resources": ["minerals", "vespene"]}


def apply_debug_command(game: Game, player_id: int, command: debug_pb2.DebugCommand) -> None:
    name = command.WhichOneof("command")
    if name == "draw":  # The simulator has no renderer.
        return
    game.begin_commands(player_id)
    if name == "create_unit":
        _create_units(game, command.create_unit)
    elif name == "kill_unit":
        for tag in command.kill_unit.tag:
            _set_unit_value(game, tag, debug_pb2.DebugSetUnitValue.Life, 0.0)
    elif name == "unit_value":
        if not (value := command.unit_value.value) >= 0:
            raise RequestError(f"debug unit_value: value must be at least 0, not {value}")
        _set_unit_value(game, command.unit_value.unit_tag, command.unit_value.unit_value, value)
    elif name == "game_state":
        _apply_cheat(game, player_id, debug_pb2.DebugGameState.Name(command.game_state))
    elif name == "end_game":
        is_victory = command.end_game.end_result == debug_pb2.DebugEndGame.DeclareVictory
        game.surrender(get_opponent(player_id) if is_victory else player_id)
    else:
        raise RequestError(f"the simulator does not support the debug command {name}")


def _create_units(game: Game, command: debug_pb2.DebugCreateUnit) -> None:
    tables, simulator, point = game.map.tables, game.simulator, command.pos
    if (unit_type := tables.unit_type_by_api_id.get(command.unit_type)) is None:
        raise RequestError(f"debug create_unit: the simulator has no unit type {command.unit_type}")
    name = tables.unit_type_names[unit_type]
    is_neutral = tables.units[name]["race"] == "NoRace"
    if not is_neutral and command.owner not in PLAYER_IDS:
        raise RequestError(f"debug create_unit: the owner of a {name} must be 1 or 2, not {command.owner}")
    if not game.is_on_map(point):
        raise RequestError("debug create_unit: pos is outside the map")
    owner = NEUTRAL_PLAYER if is_neutral else command.owner
    for _ in range(command.quantity):
        if not debug.create_unit(simulator.states, simulator.data, unit_type, owner, point.x, point.y):
            raise RequestError(f"debug create_unit: no free position for another {name} at pos")


def _set_unit_value(game: Game, tag: int, vital: int, value: float) -> None:
    if (slot := game.find_slot(tag)) != NO_UNIT:
        debug.set_unit_value(game.simulator.states, game.simulator.data, slot, vital, value)


def _apply_cheat(game: Game, player_id: int, name: str) -> None:
    if name == "show_map" and game.is_multiplayer:
        game.encoders[player_id].ignores_fog ^= True
    elif name == "show_map":
        game.state["has_fog"] = game.map.fog and not game.state["has_fog"]
    elif name in RESOURCES_BY_CHEAT:
        player = game.state["players"][player_id]
        for resource in RESOURCES_BY_CHEAT[name]:
            player[resource] = max(
                min(player[resource] + CHEAT_AMOUNT, MAX_RESOURCE_AMOUNT), player[resource]
            )
    else:
        raise RequestError(f"the simulator does not support the debug game state {name}")
