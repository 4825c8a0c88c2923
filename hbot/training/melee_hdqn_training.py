"""`hbot train Melee --agent hdqn`: DQN on the intrinsic rewards of the state machine's subgoals."""

import math
from dataclasses import dataclass

from hbot.config import check_range
from hbot.envs.melee_env import LeagueSettings, MeleeSubgoalEnv
from hbot.errors import HbotError, match_choice
from hbot.game.maps import Map
from hbot.macro import agents as macro_agents
from hbot.melee import agents
from hbot.melee.army import ARMY_OPTIONS
from hbot.melee.hdqn import HDQNController, MeleeQNetwork
from hbot.melee.micro.policy import ArmyMicroPolicy, LearnedMicro
from hbot.rl.dqn import DQN, DQNSettings, linear_schedule
from hbot.rl.score_window import ScoreWindow
from hbot.training.map_settings import apply_training_list
from hbot.training.run_manager import Run, StageUpdate, StageUpdates
from hbot.training.run_settings import RunSettings

INITIAL_EPSILON, FINAL_EPSILON = 0.6, 0.1


@dataclass(frozen=True)
class MeleeHDQNSettings:
    total_timesteps: int = 100_000
    num_envs: int = 48
    q: DQNSettings = DQNSettings(gamma=0.9, learning_starts=300, replay_ratio=48, max_action_repeat=4)
    league: LeagueSettings = LeagueSettings()
    macro: str = macro_agents.LEARNED

    def __post_init__(self) -> None:
        check_range(self, 0, math.inf, "total_timesteps")
        check_range(self, 1, 4096, "num_envs")
        object.__setattr__(self, "macro", match_choice(self.macro, macro_agents.AGENTS, "macro"))

    def get_unused_settings(self) -> dict[str, str]:
        keys = ("self_play_probability", "checkpoint_interval", "pool_size")
        return {f"league.{key}": "hdqn trains against build orders only" for key in keys}


def train(game_map: Map, race: str, run: Run) -> None:
    if run.request.ray:
        raise HbotError("--ray does not apply to the hdqn agent; leave it out")
    run.settings = RunSettings(apply_training_list(MeleeHDQNSettings(), game_map), run.request)
    settings: MeleeHDQNSettings = run.settings.get()
    run.require_single_worker()
    run.check_single_stage("total_timesteps", budget := settings.total_timesteps)
    run.attach_network(network := MeleeQNetwork())
    run.manifest_metrics |= agents.describe_controller(race) | {"macro": settings.macro}
    micro = LearnedMicro(agents.open_bundled_weights().load(agents.MICRO_NAME, ArmyMicroPolicy()))
    controller, macro = (
        HDQNController(network, run.request.fsm),
        macro_agents.load_macro_agent(race, settings.macro),
    )
    agent = agents.MeleeAgent(agents.HDQN, controller, macro, [micro] * len(ARMY_OPTIONS))
    env = MeleeSubgoalEnv(game_map, agent, controller, settings.league, settings.num_envs, run.rng)
    components = {"learner": (dqn := DQN(network, settings.q, run.rng))}
    run.restore_components(components)

    def iter_updates() -> StageUpdates:
        win_rates, initial_rate = ScoreWindow(100), settings.q.learning_rate
        while run.step_count < budget:
            dqn.learning_rate = linear_schedule(initial_rate, initial_rate / 10, run.step_count, budget)
            result = dqn.step(
                env, linear_schedule(INITIAL_EPSILON, FINAL_EPSILON, run.step_count, budget / 2)
            )
            run.step_count += settings.num_envs
            win_rates.extend(result.episode_scores)
            yield StageUpdate(run.step_count, win_rates.get_mean())

    run.train_stage("Q-network", budget, iter_updates(), components)
