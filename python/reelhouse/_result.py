"""The base of all results."""

import functools
import types
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

_fields_of = functools.cache(get_type_hints)


def _typed(value: Any, kind: Any) -> Any:
    if get_origin(kind) is types.UnionType:
        kind = get_args(kind)[0]
    if isinstance(value, list) and get_origin(kind) is list:
        return [_typed(item, get_args(kind)[0]) for item in value]
    if isinstance(value, dict) and get_origin(kind) is dict:
        return {key: _typed(item, get_args(kind)[1]) for key, item in value.items()}
    if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Result):
        return kind(value)
    return value


class Result(dict[str, Any]):
    """What the command prints with `--json`: a dict, whose keys are typed attributes too."""

    def __init__(self, json: dict[str, Any] | None = None) -> None:
        fields = _fields_of(type(self))
        for key, value in (json or {}).items():
            self[key] = _typed(value, fields.get(key) or fields.get(f"{key}_"))

    def __dir__(self) -> list[str]:
        return [*_fields_of(type(self)), *super().__dir__()]

    # A type checker would take any name for a field.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self or name in _fields_of(type(self)):
                return self.get(name.removesuffix("_"))
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
