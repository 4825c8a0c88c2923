"""The settings of `hbot train` for the actor-critic agents on StarCraft, and the `thesis` preset."""

import dataclasses
import math
from dataclasses import dataclass

from hbot.config import MAX_COEFFICIENT, check_range
from hbot.game.maps import Map
from hbot.rl.a3c_settings import A3CSettings


@dataclass(frozen=True)
class TrainingSettings:
    # fmt: off
    options: A3CSettings = A3CSettings(
        total_timesteps=100_000, num_envs=32, num_steps=8, gamma=0.995, gae_lambda=0.5,
        learning_rate=6e-3, critic_lr_multiplier=0.8, ent_coef=0.02,
    )
    controller: A3CSettings = A3CSettings(
        total_timesteps=5_000_000, num_envs=128, num_steps=128, gamma=0.9995, gae_lambda=0.99,
        learning_rate=5e-4, critic_lr_multiplier=3, ent_coef=0.02, reward_scale=0.05, epochs=4, minibatches=8,
    )
    fine_tuning: A3CSettings = A3CSettings(  # Through python-sc2. The real game runs one env per worker.
        total_timesteps=24_000, num_envs=4, num_steps=256, gamma=0.9995, gae_lambda=0.98,
        learning_rate=1e-4, critic_lr_multiplier=4, ent_coef=0, reward_scale=0.05, epochs=4, minibatches=2,
    )
    flat: A3CSettings = A3CSettings(
        total_timesteps=1_000_000, num_envs=64, num_steps=128, gamma=0.9995, gae_lambda=0.99,
        learning_rate=1e-3, ent_coef=0.003, reward_scale=0.05, minibatches=16,
    )
    micro: A3CSettings = A3CSettings(  # For a per-unit option.
        total_timesteps=1_000_000, num_envs=64, num_steps=32, gamma=0.99, gae_lambda=0.9,
        learning_rate=4e-3, critic_lr_multiplier=1, ent_coef=0.003, reward_scale=0.3, epochs=2, minibatches=4,
    )
    # fmt: on
    termination: str = "order"  # Or timeout10, timeout20, trend, subtask, learned or FILE[:CLASS].
    deliberation_cost: float = 0.02  # The score charged for ending an option, with termination=learned.
    lstm: bool = False  # Add an LSTM to the controller.
    reward_on_order: bool = False  # Reward a unit when it is ordered, instead of when it is created.
    convolutional: bool = False  # Use SC2OPT's network for the options and the flat agent.
    random_options: bool = False  # Train the controller over random options, as a baseline.
    from_scratch: bool = False  # Initialize the trained networks randomly, even if weights exist for them.
    variants: bool = True  # Train the controller on the map's variants too.
    num_eval_episodes: int = 24  # Per map and validation of the controller; four times that for an option.
    num_evals: int = 6  # Validations of the controller or a per-unit option. Other stages get half as many.

    def __post_init__(self) -> None:
        check_range(self, 1, 4096, "num_eval_episodes")
        check_range(self, 1, math.inf, "num_evals")
        check_range(self, 0, MAX_COEFFICIENT, "deliberation_cost")


# Episodes are short and rewards immediate, and each decision runs a network for every unit.
_MICRO_CONTROLLER = A3CSettings(
    total_timesteps=400_000, num_envs=64, num_steps=32, gamma=0.99, gae_lambda=0.9,
    learning_rate=2e-3, critic_lr_multiplier=1, ent_coef=0.01, reward_scale=0.1, epochs=4, minibatches=4,
)  # fmt: skip


def get_default_settings(game_map: Map) -> TrainingSettings:
    has_micro_controller = len(game_map.options) > 1 and all(spec.is_per_unit for spec in game_map.options)
    return TrainingSettings(controller=_MICRO_CONTROLLER) if has_micro_controller else TrainingSettings()


_SC2OPT = A3CSettings(
    num_envs=1, num_steps=80, gamma=0.99, gae_lambda=1, learning_rate=1e-6, critic_lr_multiplier=1,
    ent_coef=0, anneal_fraction=0, vf_coef=2, normalize_advantage=False, max_grad_norm=40,
)  # fmt: skip
PRESETS = {
    "thesis": TrainingSettings(
        options=dataclasses.replace(_SC2OPT, total_timesteps=3_000_000),
        controller=dataclasses.replace(_SC2OPT, total_timesteps=1_000_000),
        flat=dataclasses.replace(_SC2OPT, total_timesteps=3_000_000),
        termination="trend",
        convolutional=True,
        variants=False,
    )
}
