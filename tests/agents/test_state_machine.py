import numpy as np
import pytest

from hbot import plugins
from hbot.agents.state_machine import State, StateMachine, StateMachineRunner
from hbot.errors import HbotError


def get_mask(view):
    return np.eye(2, 3)


def create_runner(table, anywhere=None):
    machine = type("Mine", (StateMachine,), {"table": table, "anywhere": anywhere or {}})()
    return StateMachineRunner(machine, ["dig", "build"], (2, 3))


@pytest.mark.parametrize(
    ("view", "reached", "expected"),
    [("", False, "a"), ("", True, "b"), ("rich", False, "c"), ("rich", True, "c"), ("rich lost", True, "d")],
)
def test_first_applicable_transition_is_taken(view, reached, expected):
    first_state = State("dig", get_mask, then="b", unless={lambda view: "rich" in view: "c"})
    table = {"a": first_state} | dict.fromkeys("bcd", State("build", get_mask))
    machine = create_runner(table, anywhere={lambda view: "lost" in view: "d"})
    assert machine.get_next_state(machine.initial_state, view, reached) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "has no states"),
        ({"a": State("fly", get_mask)}, "state 'a' has unknown subgoal 'fly'; choose from dig, build"),
        ({"a": State("dig", get_mask, then="z")}, "unknown state 'z'; choose from a"),
        ({"a": State("dig", get_mask, unless={bool: "z"})}, "unknown state 'z'"),
        ({"a": State("dig", get_mask, unless={"a": bool})}, "write the transitions of state 'a'"),
        ({"a": ("dig", get_mask)}, "write row 'a'"),
        (
            {"a": State("dig", lambda view: np.ones((3, 2)))},
            r"shape \(3, 2\); return an array of shape \(2, 3\)",
        ),
        ({"a": State("dig", lambda view: None)}, r"has shape \(\)"),
        ({"a": State("dig", lambda view: np.full((2, 3), 0.5))}, "not binary"),
    ],
)
def test_invalid_table_gets_a_single_line_error(table, message):
    with pytest.raises(HbotError, match=message):
        create_runner(table).compute_mask("a", None)


def test_error_in_a_user_file_names_its_line(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from hbot.agents.state_machine import StateMachine\n"
        "class Mine(StateMachine):\n"
        "    table = {'a': StateMachine.State('dig', lambda view: [[1 // view, 0]])}\n"
    )
    machine = StateMachineRunner(plugins.load_instance(str(path), StateMachine), ["dig"], (1, 2))
    assert (machine.get_subgoal("a"), machine.compute_mask("a", 1).tolist()) == ("dig", [[True, False]])
    with pytest.raises(HbotError, match=r"mine\.py:3: the mask of state 'a' raised ZeroDivisionError"):
        machine.compute_mask("a", 0)
