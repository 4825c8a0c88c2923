import numpy as np
import pytest
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.replay import format as replay_file
from tests.helpers import HIGH_MINERALS, assert_single_line_error, write_map

MACHINE_SOURCE = """
import numpy as np, hbot

class Mine(hbot.StateMachine):
    table = {{"only": hbot.StateMachine.State({subgoal!r}, lambda base: {mask})}}
"""


def test_bundled_agent_scores_and_records_its_masks(tmp_path):
    result = hbot.play(hbot.HBot(agent="hdqn"), seed=2, replays=tmp_path)
    replay = replay_file.load_replay(result.replay)
    assert result.score >= 125
    assert {"build_supply", "train_marine"} <= {decision["state"] for decision in replay.players[0].decisions}
    assert all(("mask" in decision) == (decision["choice"] > 0) for decision in replay.players[0].decisions)
    assert any("1" in row for row in replay.players[0].masks[0]["rows"])


@pytest.mark.parametrize("center", [(36, 22), (43, 34), (38, 28), (30, 34), (22, 35)])
def test_structure_is_placed_inside_the_mask(center, tmp_path):
    class FixedMask(hbot.StateMachine):
        table = {
            "build": hbot.StateMachine.State(
                "BuildSupply",
                lambda base: (abs(base.x - center[0]) < 2) & (abs(base.y - center[1]) < 2),
                "wait",
            ),
            "wait": hbot.StateMachine.State("Wait", lambda base: base.buildable),
        }

    hbot.play(bot := hbot.HBot(agent="hdqn", fsm=FixedMask), write_map(tmp_path, 300, HIGH_MINERALS))
    [depot] = bot.structures(UnitTypeId.SUPPLYDEPOT)
    assert np.abs(np.subtract(depot.position, center)).max() <= 1


@pytest.mark.parametrize(
    ("subgoal", "mask", "message"),
    [
        ("Expand", "base.buildable", "unknown subgoal 'Expand'"),
        ("BuildSCV", "np.ones((8, 8))", "shape (8, 8)"),
        ("BuildSCV", "base.mineral", "machine.py:5"),
    ],
)
def test_invalid_state_machine_gets_a_single_line_error(subgoal, mask, message, cli, tmp_path):
    (tmp_path / "machine.py").write_text(MACHINE_SOURCE.format(subgoal=subgoal, mask=mask))
    assert_single_line_error(cli("play", "BuildMarines", "--agent", "hdqn", "--fsm", "machine.py"), message)
