"""Building dataclasses from parsed TOML or JSON tables, with case-insensitive keys and one-line errors.

msgspec validates the values. AI Arena does not install it, so without it they are taken as given.
"""

import dataclasses
import reprlib
from collections.abc import Callable, Collection, Hashable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

from hbot.errors import HbotError, match_choice

try:
    import msgspec.inspect
except ImportError:
    HAS_MSGSPEC = False
else:
    HAS_MSGSPEC = True


@dataclasses.dataclass(frozen=True, eq=False)
class Key:
    """`Annotated` metadata that says how a field is stored."""

    name: str = ""  # Defaults to the name of the field.
    choices: Collection[str] | None = None  # For a string, the items of a tuple or the keys of a dict.
    normalize: Callable[[Any], Any] = lambda value: value  # Applied before validation.
    match_name: Callable[[str], str] | None = (
        None  # Replaces `choices` that are too many to list in an error.
    )


def constrain(**constraints: Any) -> object:
    """Return `Annotated` metadata for the arguments of `msgspec.Meta`, such as `ge` and `le`."""
    return msgspec.Meta(**constraints) if HAS_MSGSPEC else None


def validate_value(key: str, value: Any, annotation: Any) -> Any:
    """Return `value` converted to `annotation`, in which sequences must be tuples."""
    if not HAS_MSGSPEC:
        return _convert_lists(value)
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        expected = _describe_type(msgspec.inspect.type_info(annotation))
        raise HbotError(f"{key} must be {expected}, not {reprlib.repr(value)}") from None


def build_dataclass[Schema](
    schema: type[Schema], table: dict[str, Any], prefix: str = "", root_keys: Collection[str] = ()
) -> Schema:
    """Build `schema` recursively. An HbotError of its `__post_init__` must start with the key at fault."""
    fields = get_fields(cast(Hashable, schema))
    values = {}
    for key, value in fold_keys(table, fields, prefix, root_keys).items():
        field, annotation, spec = fields[key]
        values[field.name] = _build_value(
            prefix + key, spec.normalize(value), annotation, spec, root_keys or fields
        )
    for key, (field, _, _) in fields.items():
        if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise HbotError(f"{prefix}{key} is missing; add this required key")
    try:
        return schema(**values)
    except HbotError as error:
        raise HbotError(f"{prefix}{error}") from None


def match_key_choice(key: str, name: str, choices: Collection[str]) -> str:
    try:
        return match_choice(name, choices, "name")
    except HbotError as error:
        raise HbotError(f"{key} has an {error}") from None


@cache
def get_fields(schema: Any) -> dict[str, tuple[dataclasses.Field, Any, Key]]:
    annotations, fields = get_type_hints(schema, include_extras=True), {}
    for field in dataclasses.fields(schema):
        annotation = annotations[field.name]
        spec = next((item for item in get_args(annotation) if isinstance(item, Key)), Key())
        fields[spec.name or field.name] = field, annotation, spec
    return fields


def _build_value(key: str, value: Any, annotation: Any, spec: Key, root_keys: Collection[str]) -> Any:
    base_type = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    if isinstance(base_type, UnionType) and get_args(base_type)[1:] == (NoneType,):
        base_type = get_args(base_type)[0]
    origin, arguments = get_origin(base_type), get_args(base_type)
    if isinstance(base_type, type) and dataclasses.is_dataclass(base_type):
        return build_dataclass(base_type, validate_value(key, value, dict), f"{key}.", root_keys)
    if origin is dict:
        entries = fold_keys(validate_value(key, value, dict), spec.choices, f"{key}.", root_keys)
        entries = {_match_name(key, name, spec): item for name, item in entries.items()}
        return {name: validate_value(f"{key}.{name}", item, arguments[1]) for name, item in entries.items()}
    if origin is tuple and dataclasses.is_dataclass(arguments[0]):
        return tuple(
            build_dataclass(cast(type, arguments[0]), table, f"{key}[{table_number}].", root_keys)
            for table_number, table in enumerate(validate_value(key, value, tuple[dict, ...]), 1)
        )
    value = validate_value(key, value, annotation)
    if spec.choices is None and spec.match_name is None:
        return value
    if origin is tuple:
        return tuple(_match_name(key, name, spec) for name in value)
    return _match_name(key, value, spec)


def _match_name(key: str, name: str, spec: Key) -> str:
    if spec.choices is not None:
        return match_key_choice(key, name, spec.choices)
    try:
        return spec.match_name(name) if spec.match_name else name
    except HbotError as error:
        raise HbotError(f"{key} has an {error}") from None


def fold_keys(
    table: dict[str, Any], valid_keys: Collection[str] | None, prefix: str, root_keys: Collection[str]
) -> dict[str, Any]:
    """Respell each key as in `valid_keys`, or in lower case if any key is valid."""
    spellings = {key.casefold(): key for key in valid_keys or ()}
    entries = {}
    for key, value in table.items():
        folded_key = key.casefold()
        location = prefix + (key if key.isprintable() else repr(key))
        if folded_key in root_keys and folded_key not in spellings:
            # TOML assigns a key to the last table header above it.
            raise HbotError(f"{location} is a top-level key; move {key} above the first [table] header")
        if valid_keys is not None and folded_key not in spellings:
            raise HbotError(f"{location} is not a key here; the keys are {', '.join(valid_keys)}")
        if not key.strip() or not key.isprintable():
            raise HbotError(f"{prefix}{key!r} is blank or unprintable; rename it")
        if (name := spellings.get(folded_key, folded_key)) in entries:
            raise HbotError(f"{location} is given twice, in different letter case; remove one")
        entries[name] = value
    return entries


def _convert_lists(value: Any) -> Any:
    return tuple(map(_convert_lists, value)) if isinstance(value, list) else value


def _describe_type(info: Any) -> str:
    types = msgspec.inspect
    match info:
        case types.IntType() | types.FloatType():
            noun = "an integer" if isinstance(info, types.IntType) or info.multiple_of == 1 else "a number"
            return noun if None in (info.ge, info.le) else f"{noun} from {info.ge:g} to {info.le:g}"
        case types.TupleType():
            return f"a list of {len(info.item_types)} values, each {_describe_type(info.item_types[0])}"
        case types.VarTupleType():
            length = "up to " * (info.min_length is None) + f"{info.max_length} " if info.max_length else ""
            return f"a list of {length}values, each {_describe_type(info.item_type)}"
        case types.UnionType():
            return ", or ".join(_describe_type(item) for item in info.types if item != types.NoneType())
        case types.BoolType():
            return "true or false"
        case types.StrType():
            return "a quoted string"
        case types.DictType():
            return "a table"
    return type(info).__name__
