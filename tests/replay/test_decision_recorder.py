import numpy as np

from hbot.replay import analysis
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.format import load_replay, save_replay


def test_many_options_store_top_probabilities_and_selected_action(duel, tmp_path):
    recorder = DecisionRecorder(duel.players[1])
    recorder.record_options([(f"Train{index}", False) for index in range(80)], ["economy", "army"])
    probabilities = np.zeros(81, np.float32)
    probabilities[[0, 7, 20, 41, 42, 80]] = 0.4, 0.25, 0.15, 0.1, 0.07, 0.03
    recorder.record_decision(8, 80, 1, probabilities=probabilities, win_probability=np.float32(1.01))
    recorder.record_decision(16, 0, 1, probabilities=probabilities * np.nan, win_probability=np.nan)
    decision, diverged_decision = load_replay(save_replay(duel, tmp_path)).players[1].decisions
    assert analysis.get_probabilities(decision) == {0: 0.4, 7: 0.25, 20: 0.15, 41: 0.1, 80: 0.03}
    assert decision["win_probability"] == 1
    assert diverged_decision == {"loop": 16, "choice": 0, "channel": 1}


def test_goal_is_stored_only_when_it_changes(duel, tmp_path):
    recorder = DecisionRecorder(duel.players[0])
    recorder.record_options([], ["economy", "army"])
    for loop, text in enumerate(["", "2 bases", "2 bases", "3 bases"]):
        recorder.record_goal(loop, text)
        recorder.record_goal(loop, "Defend", channel=1)
    assert load_replay(save_replay(duel, tmp_path)).players[0].goals == [
        {"loop": 0, "text": "Defend", "channel": 1},
        {"loop": 1, "text": "2 bases"},
        {"loop": 3, "text": "3 bases"},
    ]
