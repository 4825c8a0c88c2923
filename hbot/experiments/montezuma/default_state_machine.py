"""The bundled state machine: collect the key, open a door, collect the sword and kill the spider."""

from collections.abc import Callable
from typing import ClassVar

from hbot.agents.state_machine import State, StateMachine
from hbot.envs.montezuma.view import View, around

START, SKULLS, SWORD, LASERS, SPIDER = 1, 2, 6, 7, 13  # The game's room numbers.

TOP, CONVEYOR, ROPE = around(77, 235), around(77, 192), around(109, 200, height=24)
RIGHT_LEDGE, RIGHT_FLOOR = around(133, 192), around(133, 148)
LEFT_LEDGE, LEFT_FLOOR = around(21, 192), around(21, 148)
EAST_EXIT, LADDER_DOWN = around(153, 237, height=24), around(77, 143, width=16)


def make_arrival_condition(
    room: int, condition: Callable[[View], bool] = lambda view: True
) -> Callable[[View], bool]:
    return lambda view: view.arrived and view.room == room and condition(view)


class DefaultStateMachine(StateMachine):
    table: ClassVar = {
        "down to the conveyor": State("reach", CONVEYOR, then="out to the rope"),
        "out to the rope": State("reach", ROPE, then="over to the ledge"),
        "over to the ledge": State("reach", RIGHT_LEDGE, then="down to the floor"),
        "down to the floor": State("reach", RIGHT_FLOOR, then="past the skull"),
        "past the skull": State("reach", LEFT_FLOOR, then="up to the key"),
        "up to the key": State("reach", LEFT_LEDGE, then="take the key"),
        "take the key": State("collect", around(13, 211, height=16), then="back to the floor"),
        "back to the floor": State("reach", LEFT_FLOOR, then="back past the skull"),
        "back past the skull": State("reach", RIGHT_FLOOR, then="back to the ledge"),
        "back to the ledge": State("reach", RIGHT_LEDGE, then="back to the rope"),
        "back to the rope": State("reach", ROPE, then="back to the conveyor"),
        "back to the conveyor": State("reach", CONVEYOR, then="back to the top"),
        "back to the top": State("reach", TOP, then="open the door"),
        "open the door": State("collect", around(135, 245, height=36), then="go through"),
        "go through": State("leave", EAST_EXIT),
        "down to the sword": State("leave", LADDER_DOWN),
        "take the sword": State("collect", around(14, 257, height=16), then="on to the lasers"),
        "on to the lasers": State("leave", EAST_EXIT),
        "between the lasers": State("reach", around(25, 235), then="through the lasers"),
        "through the lasers": State("reach", around(62, 235, width=16), then="down to the spider"),
        "down to the spider": State("leave", LADDER_DOWN),
        "strike the spider": State("collect", around(77, 235, width=144, height=16)),
    }
    anywhere: ClassVar = {
        make_arrival_condition(START, lambda view: view.score == 0): "down to the conveyor",
        make_arrival_condition(START, lambda view: view.has_key): "open the door",
        make_arrival_condition(START): "go through",
        make_arrival_condition(SKULLS): "down to the sword",
        make_arrival_condition(SWORD, lambda view: view.has_sword): "on to the lasers",
        make_arrival_condition(SWORD): "take the sword",
        make_arrival_condition(LASERS): "between the lasers",
        make_arrival_condition(SPIDER): "strike the spider",
    }
