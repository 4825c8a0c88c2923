"""Loading the single network of an experiment's agent, with the settings that it was trained with."""

from collections.abc import Mapping
from pathlib import Path

from torch import nn

from hbot.config import apply_layers, build_layer
from hbot.errors import HbotError, match_choice
from hbot.rl.weights import Weights, get_bundled_weights_directory


class TrainedAgent[Settings]:
    def __init__(
        self, task: str, defaults: Mapping[str, Settings], agent: str | None, directory: Path | None
    ) -> None:
        """`defaults` are by agent, the default agent first. Without `directory`, use the bundled weights."""
        agent = match_choice(agent, defaults, "agent") if agent else None
        if directory is None:
            directory = get_bundled_weights_directory(task, agent or next(iter(defaults)))
            if not directory.is_dir():
                raise HbotError(
                    f"no weights are bundled for {task} with --agent {agent}; train it, then give --weights"
                )
        self._weights = Weights(directory)
        stored_agent = find_agent_name(self._weights, task)
        self.agent = match_choice(agent or stored_agent, defaults, "agent")
        table = self._weights.get_metadata(self.agent).get("settings", {})
        # Stored settings pass the same checks as those of `--set`.
        layer = build_layer(table if isinstance(table, dict) else {"settings": table})
        self.settings: Settings = apply_layers(defaults[self.agent], [layer])

    def load[Network: nn.Module](self, network: Network) -> Network:
        return self._weights.load(self.agent, network).eval()


def find_agent_name(weights: Weights, task: str) -> str:
    for name, metadata in weights.manifest["networks"].items():
        if metadata.get("task") == task:
            return str(name)
    raise HbotError(
        f"{weights.directory} holds no weights for {task}; give a directory from `hbot train {task}`"
    )
