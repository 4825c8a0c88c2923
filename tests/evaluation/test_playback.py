import pytest

import hbot
from hbot.evaluation.matches.participants import parse_participant
from hbot.evaluation.matches.playback import PlaybackBot, compute_command_logs
from hbot.launcher.backends import find_backend
from hbot.replay.format import load_replay
from tests.helpers import write_map


@pytest.mark.parametrize(
    ("base", "loops", "agent"),
    [("BuildMarines", 1200, "options"), ("BuildMarines", 400, "random"), ("DefeatRoaches", 200, "options")],
)
def test_playback_gives_the_replay_of_the_plug_in(tmp_path, base, loops, agent):
    backend, participant = (
        find_backend(write_map(tmp_path, loops, base=base, name=base), "sim"),
        parse_participant(agent),
    )
    bots = (
        PlaybackBot(compute_command_logs(participant, backend, range(4))[2]),
        participant.create_bot(backend),
    )
    actual, expected = (load_replay(hbot.play(bot, backend, seed=2, replays=tmp_path).replay) for bot in bots)
    assert actual.frames == expected.frames and actual.players[0].options == expected.players[0].options
    for decision, expected_decision in zip(
        actual.players[0].decisions, expected.players[0].decisions, strict=True
    ):
        assert decision.keys() == expected_decision.keys()
        for key, value in decision.items():
            assert value == pytest.approx(expected_decision[key], abs=0.011)


def test_agent_decides_in_its_worker_on_ladder_terrain():
    assert compute_command_logs(parse_participant("options"), find_backend("Melee", "sim"), range(4)) == {}
