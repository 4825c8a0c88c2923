"""Steps SMAX with its scripted opponent, as one compiled function over the batch."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxmarl import make
from jaxmarl.environments.smax import map_name_to_scenario

from benchmarks.smax_comparison.timing import report_rates


def create_stepper(name: str, num_envs: int) -> Callable[[], None]:
    env = make("HeuristicEnemySMAX", scenario=map_name_to_scenario(name))

    def step_game(key: jax.Array, state: Any) -> tuple[jax.Array, Any, Any]:
        key, action_key, step_key = jax.random.split(key, 3)
        masks = env.get_avail_actions(state)
        logits = jnp.where(jnp.stack([masks[agent] for agent in env.agents]), 0.0, -jnp.inf)
        actions = dict(zip(env.agents, jax.random.categorical(action_key, logits), strict=True))
        observations, state, rewards, dones, _ = env.step(step_key, state, actions)
        return key, state, (observations, masks, rewards, dones)

    step_games = jax.jit(jax.vmap(step_game))
    keys = jax.random.split(jax.random.PRNGKey(0), num_envs)
    states = jax.vmap(env.reset)(keys)[1]

    def step_batch() -> None:
        nonlocal keys, states
        keys, states, _ = jax.block_until_ready(step_games(keys, states))

    return step_batch


if __name__ == "__main__":
    report_rates(create_stepper)
