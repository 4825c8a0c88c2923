"""The settings of an actor-critic run, whose base layers are the `training` lists of its maps."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from hbot import migrations, plugins
from hbot.agents import termination
from hbot.config import Layer, apply_layers, iter_settings, parse_overrides
from hbot.errors import HbotError
from hbot.game.maps import FLAT, Map, OptionSpec
from hbot.training.command_args import TrainRequest
from hbot.training.run_settings import PER_OPTION, RunSettings, get_option_prefix
from hbot.training.training_settings import PRESETS, TrainingSettings, get_default_settings

VALIDATION_KEYS = ("num_evals", "num_eval_episodes")


def get_option_keys(spec: OptionSpec) -> tuple[str, ...]:
    """Return the settings that an option's stage reads, starting with its group of hyperparameters."""
    if spec.is_per_unit:
        return ("micro", "from_scratch", *VALIDATION_KEYS)
    group = FLAT if spec.name == FLAT else "options"
    return (group, "reward_on_order", "convolutional", "from_scratch", *VALIDATION_KEYS)


class MapSettings(RunSettings[TrainingSettings]):
    def __init__(self, game_map: Map, request: TrainRequest) -> None:
        self._specs = {spec.name: spec for spec in game_map.options}
        self.unused_keys_by_map: dict[str, list[str]] = {}
        base_layers = [] if request.resume else [_read_training_list(game_map)]
        if not (request.resume or game_map.option or request.agent == FLAT):
            base_layers += map(self._read_option_layer, game_map.option_maps)
        presets = {name: lambda _, preset=preset: preset for name, preset in PRESETS.items()}
        super().__init__(get_default_settings(game_map), request, presets, base_layers, list(self._specs))

    def is_structural(self, key: str) -> bool:
        if key == "termination":  # Learned termination adds a head to the controller.
            names = [settings.termination.casefold() for settings in (self.get_previous(), self.get())]
            return names.count(termination.LEARNED) == 1
        return key in ("lstm", "convolutional", "from_scratch")

    def to_table(self) -> dict[str, Any]:
        """Include the values in which an option's stage differs from the rest of the run."""
        table, run_values = super().to_table(), dict(iter_settings(self.get()))
        for name, spec in self._specs.items():
            for key, value in iter_settings(self.get(name)):
                if value != run_values[key] and key.partition(".")[0] in get_option_keys(spec):
                    *groups, field_name = key.split(".")
                    subtable = table
                    for group in (PER_OPTION, name, *groups):
                        subtable = subtable.setdefault(group, {})
                    subtable[field_name] = value
        return table

    def _read_option_layer(self, option_map: Map) -> Layer:
        name, layer = option_map.name, _read_training_list(option_map)
        groups = {key: key.partition(".")[0] for key in layer}
        used_keys = [key for key in layer if groups[key] in get_option_keys(self._specs[name])]
        self.unused_keys_by_map[name] = [key for key in layer if key not in used_keys and groups[key] != FLAT]
        return {get_option_prefix(name) + key: layer[key] for key in used_keys}

    def _resolve(self, defaults: TrainingSettings, layers: Sequence[Layer], title: str) -> TrainingSettings:
        settings = super()._resolve(defaults, layers, title)
        if termination.find_builtin_termination(settings.termination):
            return settings
        return dataclasses.replace(settings, termination=plugins.resolve_spec(settings.termination))


def apply_training_list[Settings](defaults: Settings, game_map: Map) -> Settings:
    return apply_layers(defaults, [_read_training_list(game_map, defaults)])


def _read_training_list(game_map: Map, defaults: object = None) -> Layer:
    """The list may use version 1 setting keys, as version 1 maps do. It is validated against `defaults`."""
    try:
        entries = parse_overrides(game_map.training).items()
        layer = {migrations.migrate_setting_key(key): text for key, text in entries}
        apply_layers(defaults or TrainingSettings(), [layer])
    except HbotError as error:
        raise HbotError(f"{game_map.path}: training: {error}") from None
    return layer
