"""Settings are frozen dataclasses. This module overrides them from `--config` files and `--set KEY=VALUE`."""

import dataclasses
import math
import numbers
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from hbot.errors import HbotError, match_choice
from hbot.file_io import flatten_table, read_toml
from hbot.migrations import migrate_settings
from hbot.validation import constrain, validate_value

MAX_INTEGER = 10**18  # Counters are int64.
MAX_SEED = 2**31 - 1  # Of a run. Validation and training games have higher seeds.
MAX_COEFFICIENT = 1e6  # For multipliers of a reward or a loss, which are float32.
MAX_CLIP_LIMIT = 1e30
MAX_LEARNING_RATE = 10

Layer = Mapping[str, str]  # Unparsed values by dotted key, from one source.
_Integer = Annotated[int, constrain(ge=-MAX_INTEGER, le=MAX_INTEGER)]


class _FileValue(str):
    """An unparsed value with the path of its file, which error messages name after layers are merged."""

    path: Path


def apply_overrides[Settings](
    defaults: Settings,
    overrides: Iterable[str] = (),
    config: str | None = None,
    presets: Mapping[str, Settings] | None = None,
) -> Settings:
    """Apply the preset or TOML file `config`, then `overrides`. A dotted key selects a nested dataclass."""
    preset, config_layer = read_config(config, presets or {})
    return apply_layers(preset or defaults, [config_layer, parse_overrides(overrides)])


def read_config[Settings](
    config: str | None, presets: Mapping[str, Settings]
) -> tuple[Settings | None, Layer]:
    """Return the preset that `config` names, or else the contents of that TOML file."""
    if config is None:
        return None, {}
    path = Path(config)
    if presets and not (path.is_file() or path.suffix or path.name != config):
        return presets[match_choice(config, presets, "preset")], {}
    layer = {
        key: _FileValue(text) for key, text in build_layer(migrate_settings(read_toml(path), path)).items()
    }
    for value in layer.values():
        value.path = path
    return None, layer


def build_layer(table: dict[str, Any]) -> Layer:
    return {key.casefold(): str(value) for key, value in flatten_table(table)}


def parse_overrides(overrides: Iterable[str]) -> Layer:
    return {key.casefold(): value for key, value in map(split_override, overrides)}


def apply_layers(settings: Any, layers: Sequence[Layer], prefix: str = "") -> Any:
    """Later layers take precedence. Each dataclass is validated once, so the order of keys is irrelevant.

    A dataclass with interdependent fields defines `merge_layers`, which combines each layer's parsed values.
    """
    field_names = [field.name for field in dataclasses.fields(settings)]
    parsed_layers: list[dict[str, Any]] = [{} for _ in layers]
    layers_by_group: dict[str, list[dict[str, str]]] = defaultdict(lambda: [{} for _ in layers])
    for index, layer in enumerate(layers):
        for key, text in layer.items():
            with _name_source_file(text):
                head, dot, tail = key.partition(".")
                name = match_choice(head, field_names, "setting")
                if dataclasses.is_dataclass(getattr(settings, name)):
                    if not dot:
                        raise HbotError(f"{prefix}{name} is a group of settings; set {prefix}{name}.KEY")
                    layers_by_group[name][index][tail] = text
                elif dot:
                    raise HbotError(f"setting {prefix}{name} has no key {tail!r}; set {prefix}{name} itself")
                else:
                    value_type = get_type_hints(type(settings))[name]
                    parsed_layers[index][name] = _parse_value(prefix + name, text, value_type)
    groups = {
        name: apply_layers(getattr(settings, name), group_layers, f"{prefix}{name}.")
        for name, group_layers in layers_by_group.items()
    }
    try:
        merge_layers = getattr(settings, "merge_layers", lambda values: ChainMap(*reversed(values)))
        return dataclasses.replace(settings, **groups, **merge_layers(parsed_layers))
    except HbotError as error:
        # By convention, the message of a dataclass starts with "setting NAME".
        name = str(error).removeprefix("setting ").replace("=", " ").partition(" ")[0]
        with _name_source_file(next((layer[name] for layer in reversed(layers) if name in layer), "")):
            raise HbotError(str(error).replace("setting ", f"setting {prefix}", 1)) from None


def split_override(override: str) -> tuple[str, str]:
    key, separator, value = override.partition("=")
    if not separator:
        raise HbotError(f"--set takes KEY=VALUE, not {override!r}")
    return key.strip(), value.strip()


def iter_settings(settings: Any) -> Iterator[tuple[str, object]]:
    """Yield the dotted key and the value of every setting."""
    return flatten_table(dataclasses.asdict(settings))


def check_range(settings: object, minimum: float, maximum: float, *names: str) -> None:
    """For `__post_init__`: raise HbotError if a field in `names` is outside [minimum, maximum]."""
    for name in names:
        if not minimum <= (value := getattr(settings, name)) <= maximum:
            bounds = f"at least {minimum:g}" if maximum == math.inf else f"from {minimum:g} to {maximum:g}"
            raise HbotError(f"setting {name} must be {bounds}, not {value}")


def check_integer(name: str, value: Any, minimum: int, maximum: float = math.inf) -> int:
    """Return an argument as an int. Raise HbotError for a bool, a float or a value outside the range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not minimum <= int(value) <= maximum
    ):
        bounds = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise HbotError(f"{name} must be an integer {bounds}, not {value!r:.40}")
    return int(value)


def reject_arguments(arguments: Mapping[str, object], subject: str) -> None:
    """Raise HbotError for the first of `arguments` with a true value, since `subject` would ignore it."""
    for name in filter(arguments.get, arguments):
        raise HbotError(f"{name} does not apply to {subject}; leave it out")


@contextmanager
def _name_source_file(text: str) -> Iterator[None]:
    try:
        yield
    except HbotError as error:
        raise HbotError(f"{text.path}: {error}" if isinstance(text, _FileValue) else str(error)) from None


def _parse_value(key: str, text: str, value_type: type) -> object:
    if value_type is str:
        return str(text)
    if value_type is bool:
        return match_choice(text, ["true", "false"], f"value for {key}") == "true"
    try:
        number = float(text)  # Unlike msgspec's parser, it accepts 1_000 and .5.
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise HbotError(f"setting {key} takes a number, not {text!r:.60}")
    if value_type is int and number.is_integer():
        return validate_value(f"setting {key}", int(number), _Integer)
    return validate_value(f"setting {key}", number, value_type)
