"""The network of a scenario's team: one actor that every agent runs, and a critic of the global state.

Every unit is encoded by the same weights, so a network fits any scenario with the same kinds of features.
"""

import torch
from torch import Tensor, nn

from hbot.game.scenario import FIRST_TARGET, MOVE_COUNT, RELATION_SIZE, ScenarioLayout
from hbot.policies.layers import HIDDEN_SIZE, SCORER_SIZE
from hbot.policies.micro_policy import PerUnitPolicy
from hbot.rl.policy import TensorDict, build_mlp
from hbot.rl.sampling import MASKED_LOGIT

CRITIC_POOL_SIZE = 32
INPUT_GAIN = 3  # Distances and health differ by tenths, which the default initialization barely separates.
POSITION_GAIN = 4  # The state's positions are fractions of the playable area.
TARGET_LOGIT_BIAS = 2  # Early episodes deal damage, and so have rewards.


class UnitEncoder(nn.Module):
    """Encodes the units that agents see. Agents are the last dimension, along which operations vectorize."""

    def __init__(self, feature_count: int, has_targets: bool) -> None:
        super().__init__()
        self.embedding = nn.Linear(feature_count, SCORER_SIZE, bias=False)  # An unseen unit stays 0.
        if has_targets:
            self.query, self.scores = (
                nn.Linear(HIDDEN_SIZE, SCORER_SIZE),
                nn.Linear(SCORER_SIZE, 1, bias=False),
            )

    def embed_units(self, units: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings [U, SCORER_SIZE, N] of `units` [U, features, N], and their pool."""
        embeddings = (self.embedding.weight * INPUT_GAIN).expand(len(units), -1, -1) @ units
        return embeddings, embeddings.relu().sum(0) / max(len(units), 1) ** 0.5

    def score_targets(self, embeddings: Tensor, context: Tensor) -> Tensor:
        """Return the logits [U, N]. An agent's `context` determines the query."""
        hidden = (embeddings + self.query(context).T.contiguous()).relu_()
        return (self.scores.weight.expand(len(hidden), -1, -1) @ hidden)[:, 0] + TARGET_LOGIT_BIAS


class TeamCritic(nn.Module):
    def __init__(self, layout: ScenarioLayout) -> None:
        super().__init__()
        self._team_sizes, self._part_sizes = (layout.allies.size, layout.enemies.size), layout.state_sizes[:2]
        self.encoders = nn.ModuleList(
            nn.Linear(part_size // team_size + 3, CRITIC_POOL_SIZE, bias=False)
            for part_size, team_size in zip(self._part_sizes, self._team_sizes, strict=True)
        )
        self.head = build_mlp(2 * CRITIC_POOL_SIZE + 1, HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def forward(self, unit_states: Tensor, time_fractions: Tensor) -> Tensor:
        allies, enemies = (
            part.unflatten(1, (size, -1))
            for part, size in zip(unit_states.split(self._part_sizes, 1), self._team_sizes, strict=True)
        )
        alive = [team[..., :1].sign() for team in (allies, enemies)]
        positions = allies[..., 2:4] * POSITION_GAIN, enemies[..., 1:3] * POSITION_GAIN
        center = sum(part.sum(1, keepdim=True) for part in positions) / sum(
            part.sum(1, keepdim=True) for part in alive
        ).clamp(min=1)  # type: ignore[union-attr]
        pools = [
            encoder(torch.cat([team, is_alive, (position - center) * is_alive], 2)).relu_().mean(1)
            for encoder, team, is_alive, position in zip(
                self.encoders, (allies, enemies), alive, positions, strict=True
            )
        ]
        return self.head(torch.cat([*pools, time_fractions[:, None]], 1) * INPUT_GAIN)[:, 0]


class TeamPolicy(PerUnitPolicy):
    """An agent acts on its own observation and its own last action."""

    supports_cuda = True

    def __init__(self, layout: ScenarioLayout) -> None:
        super().__init__()
        self._layout = layout
        self.enemies = UnitEncoder(RELATION_SIZE + layout.enemy_status_size + 3, has_targets=True)
        self.allies = UnitEncoder(RELATION_SIZE + layout.ally_status_size, bool(layout.allies.healer_types))
        context_size = MOVE_COUNT + layout.ally_status_size + FIRST_TARGET + 2 * SCORER_SIZE
        self.context = build_mlp(context_size, HIDDEN_SIZE, HIDDEN_SIZE)
        self.moves = nn.Linear(HIDDEN_SIZE, FIRST_TARGET)
        self.critic = TeamCritic(layout)

    def compute_logits(self, obs: TensorDict) -> Tensor:
        layout, rows = self._layout, obs["unit_mask"].flatten().nonzero()[:, 0]
        observations, masks, last_actions = (
            obs[key].flatten(0, 1).index_select(0, rows)
            for key in ("observations", "action_masks", "last_actions")
        )
        moves, enemies, allies, own = observations.T.contiguous().split(layout.observation_sizes)
        allies = allies.unflatten(0, (layout.allies.size - 1, RELATION_SIZE + layout.ally_status_size))
        enemies, enemy_count = enemies.unflatten(0, (layout.enemies.size, -1)), layout.enemies.size
        indices = torch.arange(FIRST_TARGET + enemy_count, device=rows.device)[:, None]
        was_selected, is_visible = (last_actions == indices).float(), enemies[:, RELATION_SIZE].sign()
        # An enemy's index is the same for every agent, so it lets them agree on one of two equal targets.
        ranks = is_visible * (indices[:enemy_count] / enemy_count)
        extras = torch.stack([is_visible, ranks, was_selected[FIRST_TARGET:]], 1) / INPUT_GAIN
        enemy_embeddings, enemy_pool = self.enemies.embed_units(torch.cat([enemies, extras], 1))
        ally_embeddings, ally_pool = self.allies.embed_units(allies)
        inputs = torch.cat([moves, own * INPUT_GAIN, was_selected[:FIRST_TARGET], enemy_pool, ally_pool])
        context = self.context(inputs.T).relu_()
        targets = self.enemies.score_targets(enemy_embeddings, context).T
        if layout.allies.healer_types:
            heals = self.allies.score_targets(ally_embeddings, context).T
            targets = self._add_heals(targets, heals, rows % layout.allies.size)
        return torch.where(masks, torch.cat([self.moves(context), targets], 1), MASKED_LOGIT)

    def _add_heals(self, attacks: Tensor, heals: Tensor, agents: Tensor) -> Tensor:
        """A healer's actions index all agents, whereas its observation omits itself."""
        team, target_count = self._layout.allies, self._layout.action_count - FIRST_TARGET
        is_healer = agents.new_tensor([name in team.healer_types for name in team.unit_types]).bool()
        targets = torch.arange(target_count, device=agents.device)
        attacks, heals = (
            nn.functional.pad(part, (0, target_count - part.shape[1])) for part in (attacks, heals)
        )
        heals = heals.gather(1, targets - (targets > agents[:, None]).long())
        return torch.where(is_healer[agents, None], heals, attacks)

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(obs["unit_states"], obs["time_fractions"])
