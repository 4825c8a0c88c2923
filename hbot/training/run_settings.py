"""The settings of one run, and its settings.toml.

In ascending precedence: defaults, base layers, `--config`, `--set`.
A resumed run's base is its settings.toml.
"""

import dataclasses
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from hbot import file_io, migrations
from hbot.config import Layer, apply_layers, iter_settings, parse_overrides, read_config
from hbot.training.command_args import DEFAULT_RACE, TrainRequest

FILE_NAME = "settings.toml"
PER_OPTION = "per_option"  # per_option.NAME.KEY sets KEY only for the stage of option NAME.
_STRUCTURAL_SUFFIXES = (".optimizer", "network.kind", "network.width", "network.all_actions")


class RunSettings[Settings]:
    """Methods take the title of a stage. A stage that is not an option has the settings of the whole run."""

    def __init__(
        self,
        defaults: Settings,
        request: TrainRequest,
        presets: Mapping[str, Callable[[Settings], Settings]] | None = None,
        base_layers: Sequence[Layer] = (),
        option_names: Collection[str] = (),
    ) -> None:
        self.option_names = option_names
        apply_preset, self._config = read_config(request.config, presets or {})
        self._has_preset, self.overrides = apply_preset is not None, parse_overrides(request.overrides)
        if request.resume:
            base_layers = [read_config(str(request.output_directory / FILE_NAME), {})[1]]
        titles = ["", *option_names]
        self._previous = {title: self._resolve(defaults, base_layers, title) for title in titles}
        if apply_preset:
            defaults, base_layers = apply_preset(self._previous[""]), ()
        layers = [*base_layers, self._config, self.overrides]
        self._current = {title: self._resolve(defaults, layers, title) for title in titles}

    def get(self, title: str = "") -> Settings:
        return self._current.get(title, self._current[""])

    def get_previous(self, title: str = "") -> Settings:
        """Return the settings without `--config` and `--set`."""
        return self._previous.get(title, self._previous[""])

    def get_changed_keys(self, title: str = "") -> dict[str, str]:
        """Map each key that the user changed for a stage to the key as given, with any per_option prefix."""
        requested: dict[str, str] = {}
        for layer in (self._config, self.overrides):
            for part in self._split_layer(layer, title):
                requested |= part
        old_values = dict(iter_settings(self.get_previous(title)))
        keys = [
            key
            for key, value in iter_settings(self.get(title))
            if (value != old_values[key] and (self._has_preset or key in requested))
            # `merge_layers` may have discarded the requested value.
            or (key in requested and isinstance(value, float) and float(requested[key]) != value)
        ]
        prefix, user_keys = get_option_prefix(title), {*self._config, *self.overrides}
        return {key: prefix + key if prefix + key in user_keys else key for key in keys}

    def get_unknown_option_keys(self) -> list[str]:
        user_keys = (*self._config, *self.overrides)
        return [key for key in user_keys if key.startswith(f"{PER_OPTION}.") and not self._find_option(key)]

    def is_structural(self, key: str) -> bool:
        """Whether the change of `key` alters a network's architecture, initial weights or optimizer."""
        return key.endswith(_STRUCTURAL_SUFFIXES)

    def to_table(self) -> dict[str, Any]:
        return dataclasses.asdict(self.get())  # type: ignore[call-overload]

    def _find_option(self, key: str) -> str | None:
        names = [name for name in self.option_names if key.startswith(get_option_prefix(name))]
        return max(names, key=len, default=None)

    def _split_layer(self, layer: Layer, title: str) -> tuple[Layer, Layer]:
        """Return the keys for every stage, and those for `title` only, without their prefix."""
        prefix = get_option_prefix(title)
        return (
            {key: text for key, text in layer.items() if not key.startswith(f"{PER_OPTION}.")},
            {
                key.removeprefix(prefix): text
                for key, text in layer.items()
                if self._find_option(key) == title
            },
        )

    def _resolve(self, defaults: Settings, layers: Sequence[Layer], title: str) -> Settings:
        return apply_layers(defaults, [part for layer in layers for part in self._split_layer(layer, title)])


def get_option_prefix(option_name: str) -> str:
    return f"{PER_OPTION}.{option_name.casefold()}."


def save_settings(directory: Path, task: str, table: Mapping[str, Any], race: str | None = None) -> None:
    """The file works as a `--config`. `hbot report` takes runs with equal files for seeds of one curve."""
    heading = f"# For {json.dumps(task)}" + f" as {race}" * (race not in (None, DEFAULT_RACE))
    text = f"{heading}\n" + tomli_w.dumps({"version": migrations.VERSION, **table})
    file_io.write_atomically(directory / FILE_NAME, text.encode())
