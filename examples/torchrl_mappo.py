"""Trains TorchRL's MAPPO on a SMAC scenario: python examples/torchrl_mappo.py [SCENARIO [TIMESTEPS]]

It needs `pip install torchrl`. The agents share an actor, and the critic reads all their observations.
The results are the simulator's.
"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torchrl.data import LazyTensorStorage, ReplayBuffer, SamplerWithoutReplacement
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import hbot.envs

ROLLOUT_STEPS, MINIBATCH_SIZE, EPOCHS = 1024, 256, 4
OBSERVATION = ("team", "observation", "observation")


def create_network(
    env: PettingZooWrapper, output_size: int, output_key: str, centralized: bool
) -> TensorDictModule:
    agent_count, input_size = env.observation_spec[OBSERVATION].shape
    network = MultiAgentMLP(
        input_size,
        output_size,
        agent_count,
        centralized=centralized,
        share_params=True,
        depth=2,
        num_cells=64,
    )
    return TensorDictModule(network, [OBSERVATION], [("team", output_key)])


def train(scenario: str, total_timesteps: int) -> None:
    torch.manual_seed(0)
    game = hbot.envs.parallel_env(scenario)
    env = PettingZooWrapper(
        game,
        group_map={"team": game.possible_agents},
        use_mask=True,
        done_on_any=True,
        return_state=False,
        seed=0,
    )
    actor = ProbabilisticActor(
        create_network(env, game.action_space(game.possible_agents[0]).n, "logits", centralized=False),
        in_keys={"logits": ("team", "logits"), "mask": ("team", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    loss = ClipPPOLoss(
        actor,
        create_network(env, 1, "state_value", centralized=True),
        normalize_advantage=True,
        normalize_advantage_exclude_dims=(-2,),
    )
    loss.set_keys(
        action=env.action_key,
        reward=env.reward_key,
        value=("team", "state_value"),
        done=("team", "done"),
        terminated=("team", "terminated"),
    )
    loss.make_value_estimator(gamma=0.99, lmbda=0.9)
    optimizer = torch.optim.Adam(loss.parameters(), 2e-3)
    buffer = ReplayBuffer(
        storage=LazyTensorStorage(ROLLOUT_STEPS),
        sampler=SamplerWithoutReplacement(),
        batch_size=MINIBATCH_SIZE,
    )
    for timestep in range(0, total_timesteps, ROLLOUT_STEPS):
        with torch.no_grad():
            rollout = env.rollout(ROLLOUT_STEPS, actor, break_when_any_done=False)
            buffer.extend(loss.value_estimator(rollout, params=loss.critic_network_params))
        for _ in range(EPOCHS):
            for minibatch in buffer:
                terms = loss(minibatch)
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                torch.nn.utils.clip_grad_norm_(loss.parameters(), 1)
                optimizer.step()
        ends = rollout["next", "done"][:, 0]
        mean_return = rollout["next", "team", "reward"][:, 0].sum() / ends.sum()
        win_rate = rollout["next", "team", "info", "battle_won"][ends, 0].float().mean()
        print(
            f"step {timestep + ROLLOUT_STEPS}: return {mean_return:.1f} of 20, {win_rate:.0%} wins",
            flush=True,
        )


if __name__ == "__main__":
    train(sys.argv[1] if sys.argv[1:] else "3m", int(sys.argv[2]) if sys.argv[2:] else 50_000)
