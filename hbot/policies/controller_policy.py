"""The default policy of a learned controller."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from hbot.encoders.controller_observation import WAIT
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace, Policy
from hbot.policies.layers import HIDDEN_SIZE, build_feature_mlp
from hbot.rl.policy import EPISODE_START_KEY, LSTM_STATE_KEY, TensorDict
from hbot.rl.sampling import MASKED_LOGIT

NO_OP_LOGIT_BIAS = 1.5  # Early rollouts must wait often enough to save the 150 minerals for a Barracks.
LSTM_SIZE = 32
SEQUENCE_LENGTH = 16  # Decisions per truncated backpropagation through the LSTM.


class ControllerPolicy(Policy):
    """With `learns_termination` it decides at every step, and a head gives the probability beta that the
    running option ends: pi(o) = (1 - beta) [o is running] + beta mu(o).
    """

    def __init__(
        self,
        observation_space: ObservationSpace,
        action_space: ActionSpace,
        lstm: bool = False,
        learns_termination: bool = False,
    ) -> None:
        super().__init__()
        self._feature_names, self._action_names = observation_space.names, action_space.names
        names, extra_inputs = observation_space.names, LSTM_SIZE * lstm
        self.lstm = nn.LSTMCell(len(names), LSTM_SIZE) if lstm else None
        self.actor = build_feature_mlp(
            names, HIDDEN_SIZE, HIDDEN_SIZE, action_space.n, extra_inputs=extra_inputs
        )
        self.termination_head = (
            build_feature_mlp(names, HIDDEN_SIZE, action_space.n, extra_inputs=extra_inputs)
            if learns_termination
            else None
        )
        self.critic = build_feature_mlp(names, HIDDEN_SIZE, HIDDEN_SIZE, 1)
        self.sequence_length = SEQUENCE_LENGTH if lstm else 1
        with torch.no_grad():
            [*self.actor.parameters()][-1][WAIT] += NO_OP_LOGIT_BIAS

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(obs["features"])[:, 0]

    def compute_logits(self, obs: TensorDict) -> Tensor:
        inputs = obs["features"]
        if self.lstm is not None:
            inputs = torch.cat([inputs, _run_lstm(self.lstm, obs)[:, :LSTM_SIZE]], 1)
        logits = self.actor(inputs)
        if self.termination_head is None:
            return logits
        is_running = (
            nn.functional.one_hot(obs["previous_action"], logits.shape[1]).bool() & obs["action_mask"]
        )
        is_running[:, WAIT] = False  # A wait always ends.
        termination_logits = self.termination_head(inputs).gather(1, obs["previous_action"][:, None])
        switch_log_probs = logits.masked_fill(~obs["action_mask"], MASKED_LOGIT).log_softmax(1)
        switch_log_probs = switch_log_probs + nn.functional.logsigmoid(termination_logits) * is_running.any(
            1, keepdim=True
        )
        continue_log_probs = torch.where(
            is_running, nn.functional.logsigmoid(-termination_logits), MASKED_LOGIT
        )
        return torch.logaddexp(switch_log_probs, continue_log_probs)

    def get_initial_state(self, num_envs: int) -> TensorDict:
        return {} if self.lstm is None else {LSTM_STATE_KEY: torch.zeros(num_envs, 2 * LSTM_SIZE)}

    def compute_next_state(self, obs: TensorDict) -> TensorDict:
        return {} if self.lstm is None else {LSTM_STATE_KEY: _run_lstm(self.lstm, obs)}

    @torch.no_grad()
    def copy_weights_by_name(self, source: Self) -> None:
        """Copy from a policy of the same architecture. A new feature gets weight 0, so no output changes."""
        inputs, source_inputs = _match_names(self._feature_names, source._feature_names)
        outputs, source_outputs = _match_names(self._action_names, source._action_names)
        heads = {"actor": self.actor, "termination_head": self.termination_head}
        output_layers = {f"{name}.{len(head) - 1}" for name, head in heads.items() if head is not None}
        for name, parameter in self.named_parameters():
            values = source.get_parameter(name)
            if name.endswith((".0.weight", "lstm.weight_ih")):
                parameter.zero_()
                parameter[:, inputs] = values[:, source_inputs]
                parameter[:, len(self._feature_names) :] = values[:, len(source._feature_names) :]
            elif name.rpartition(".")[0] in output_layers:
                parameter[outputs] = values[source_outputs]
            else:
                parameter.copy_(values)


def _run_lstm(lstm: nn.LSTMCell, obs: TensorDict) -> Tensor:
    """Return the state after each row. With fewer states than rows, the rows are time-major sequences."""
    state, states = obs[LSTM_STATE_KEY], []
    episode_starts = obs.get(EPISODE_START_KEY, torch.zeros(len(state), dtype=torch.bool))
    steps = (tensor.split(len(state)) for tensor in (obs["features"], episode_starts, obs["action_mask"]))
    for features, episode_start, action_mask in zip(*steps, strict=True):
        state = state * ~episode_start[:, None]
        next_state = torch.cat(lstm(features, (state[:, :LSTM_SIZE], state[:, LSTM_SIZE:])), 1)
        # Training skips most steps with no available option, so those must not change the state in play.
        state = torch.where(action_mask[:, 1:].any(1, keepdim=True), next_state, state)
        states.append(state)
    return torch.cat(states)


def _match_names(names: Sequence[str], source_names: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the indices of the shared names in `names` and in `source_names`."""
    shared_names = [name for name in names if name in source_names]
    return list(map(names.index, shared_names)), list(map(source_names.index, shared_names))
