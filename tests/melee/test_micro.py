import numpy as np

from hbot.envs.fight_env import Fights, play_fights
from hbot.melee import agents
from hbot.melee.micro.policy import ArmyMicroPolicy, LearnedMicro
from hbot.melee.micro.scripted import AttackMove


class RandomMicro:
    def select_actions(self, engagement):
        return (
            np.random.default_rng(len(engagement.rows)).random(engagement.action_mask.shape)
            * engagement.action_mask
        ).argmax(1)


def test_game_accepts_every_action_that_the_mask_allows():
    fights = Fights(np.arange(24), 0)
    for _ in range(30):
        for side in fights.sides:
            side.play(np.flatnonzero(~fights.simulator.terminated), RandomMicro())
        fights.simulator.advance(fights.simulator.all_env_indices, 8)
    assert not any(fights.simulator.rejected_actions)


def test_bundled_micro_beats_attack_move_in_mirror_fights():
    micro = LearnedMicro(agents.open_bundled_weights().load(agents.MICRO_NAME, ArmyMicroPolicy()))
    assert play_fights(micro, AttackMove(), np.arange(50))[0].mean() > 0.65
