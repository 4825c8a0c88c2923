"""Each Atari agent's default settings, and the `poster` preset."""

import math
from dataclasses import dataclass, replace

from hbot.config import MAX_COEFFICIENT, check_range
from hbot.envs.montezuma.settings import EmulatorSettings, NetworkSettings
from hbot.experiments.dqn_run_settings import DQNRunSettings
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.dqn import DQNSettings

FLAT_A3C = A3CSettings(
    total_timesteps=6_300_000,
    num_envs=32,
    minibatches=4,
    learning_rate=4e-4,
    critic_lr_multiplier=1.0,
    ent_coef=0.02,
    anneal_fraction=0.95,
    reward_scale=5.0,  # Raises the exploration bonus above the value function's noise.
)
FLAT_DQN = DQNSettings(buffer_size=1_000_000, learning_starts=5_000, learning_rate=5e-4, replay_ratio=4.0)
CONTROLLER_DQN = DQNSettings(
    gamma=0.98,
    buffer_size=300_000,
    learning_starts=2_000,
    learning_rate=5e-4,
    per_alpha=0.6,
    max_action_repeat=12,
)


@dataclass(frozen=True)
class PlaySettings:
    game: EmulatorSettings = EmulatorSettings()
    epsilon: float = 0.0  # A Q-network's exploration rate. A3C always samples from its policy.
    gif: bool = True

    def __post_init__(self) -> None:
        check_range(self, 0, 1, "epsilon")


@dataclass(frozen=True)
class AgentSettings:
    game: EmulatorSettings = EmulatorSettings()
    network: NetworkSettings = NetworkSettings()
    exploration_coef: float = 0.0  # Beta of the CTS bonus.
    num_evals: int = 10  # Validations per run. The weights with the highest score are kept.
    num_eval_episodes: int = 8  # Games per validation.

    def __post_init__(self) -> None:
        check_range(self, 1, 4096, "num_evals", "num_eval_episodes")
        check_range(self, 0, MAX_COEFFICIENT, "exploration_coef")


@dataclass(frozen=True)
class ActorCriticSettings(AgentSettings):
    a3c: A3CSettings = FLAT_A3C


@dataclass(frozen=True)
class QSettings(DQNRunSettings, AgentSettings):
    dqn: DQNSettings = FLAT_DQN
    eval_epsilon: float = 0.05  # The exploration rate in validation, as for the Nature DQN.

    def __post_init__(self) -> None:
        check_range(self, 0, 1, "eval_epsilon")
        check_range(self, 1, 256, "num_envs")  # Each is an emulator.
        AgentSettings.__post_init__(self)
        DQNRunSettings.__post_init__(self)


@dataclass(frozen=True)
class IntrinsicRewardSettings:
    subgoal_timeout: int = 100  # Maximum steps per attempt at a subgoal.
    penalty: float = 0.02  # For a death or a wrong exit. With much more, the agent never passes the skull.
    distance_reward_coef: float = 0.002  # Reward per pixel of decrease in the distance to the mask.

    def __post_init__(self) -> None:
        check_range(self, 1, math.inf, "subgoal_timeout")
        check_range(self, 0, MAX_COEFFICIENT, "penalty", "distance_reward_coef")


@dataclass(frozen=True)
class HierarchySettings(QSettings):
    game: EmulatorSettings = EmulatorSettings(repeat_action_probability=0.25)
    network: NetworkSettings = NetworkSettings(width=256)
    epsilon_steps: int = 0  # With 0, each subgoal's epsilon follows its failure rate.
    eval_epsilon: float = 0.0
    anneal_fraction: float = 0.9
    dqn: DQNSettings = CONTROLLER_DQN
    critic: IntrinsicRewardSettings = IntrinsicRewardSettings()
    # After an attempt, of restoring a snapshot from the start of a subgoal with a low success rate.
    state_restore_probability: float = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0, 1, "state_restore_probability")


POSTER_NETWORK = NetworkSettings("nature", width=512, all_actions=True)
POSTER_DQN = DQNSettings(
    n_step=1,
    buffer_size=1_000_000,
    learning_starts=5_000,
    batch_size=32,
    optimizer="rmsprop",
    learning_rate=2.5e-3,
    target_update_interval=2_500,
)

DEFAULTS: dict[str, AgentSettings] = {
    "hdqn": HierarchySettings(),
    "hdqn-cts": HierarchySettings(exploration_coef=0.05),
    "dqn": QSettings(),
    "dqn-cts": QSettings(exploration_coef=0.05, dqn=replace(FLAT_DQN, mc_return_weight=0.1)),
    "a3c": ActorCriticSettings(),
    # With a larger coefficient, the bonus for surviving exceeds the key's reward.
    "a3c-cts": ActorCriticSettings(exploration_coef=0.01),
}


def apply_poster_preset(settings: AgentSettings) -> AgentSettings:
    """Apply the published hyperparameters. Those that were not published follow the Nature DQN."""
    settings = replace(settings, network=POSTER_NETWORK)
    if isinstance(settings, QSettings):
        dqn = replace(POSTER_DQN, mc_return_weight=settings.dqn.mc_return_weight)
        settings = replace(settings, dqn=dqn, epsilon_steps=1_000_000, anneal_fraction=0.0)
    if isinstance(settings, HierarchySettings):
        settings = replace(
            settings,
            game=EmulatorSettings(),
            critic=IntrinsicRewardSettings(500, 0.0, 0.0),
            state_restore_probability=0.0,
        )
    return settings
