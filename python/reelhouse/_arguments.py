"""Python's values as the words of a command."""

import operator
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, SupportsIndex, TypedDict

from ._errors import ReelhouseError

StrPath = str | os.PathLike[str]
Episodes = str | SupportsIndex | Iterable[SupportsIndex]
"""Numbers, also in an array or an Arrow column, or text such as `"0,2-5"`."""
Names = str | Iterable[str]
Duration = str | timedelta
"""As text, such as `"24h"`."""


class Publishing(TypedDict, total=False):
    message: str | None
    tag: str | None
    force: bool
    branch: str | None
    dry_run: bool


class Selection(TypedDict, total=False):
    episodes: Episodes | None
    task: str | None
    where: str | None


class Edit(Publishing, Selection, total=False):
    pass


def word(value: object) -> str:
    match value:
        case os.PathLike():
            return os.fsdecode(value)
        case timedelta():
            return f"{value // timedelta(milliseconds=1)}ms"
        case datetime():
            return value.astimezone().isoformat(timespec="milliseconds")
        case float():
            return format(Decimal(str(value)), "f")
        case None | bytes() | Mapping() | list() | tuple() | set():
            raise TypeError(f"expected text, a path or a number, not {value!r}")
    return format(value)


def local(path: StrPath) -> str:
    """No shell is there to expand a `~`."""
    return os.path.expanduser(word(path))


def each(given: StrPath | Iterable[StrPath]) -> list[str]:
    return [word(given)] if isinstance(given, str | os.PathLike) else [word(x) for x in given]


def joined(names: Names | None) -> str | None:
    return None if names is None else ",".join(x.replace(",", "\\,") for x in each(names))


def pairs(mapping: Mapping[str, object] | None) -> list[str]:
    words = []
    for key, value in (mapping or {}).items():
        if "=" in key:
            raise ReelhouseError("OPTION_INVALID", f"the name {key!r} cannot hold `=`")
        words.append(f"{key}={str(value).lower() if isinstance(value, bool) else word(value)}")
    return words


def plain(value: Any) -> Any:
    """The Python value of an array or scalar of NumPy, pandas, PyTorch or Arrow."""
    for method in ("to_pylist", "as_py", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def numbers(given: Episodes) -> str:
    values = plain(given)
    return values if isinstance(values, str) else ",".join(map(str, integers(values)))


def integers(given: SupportsIndex | Iterable[SupportsIndex]) -> list[int]:
    values = plain(given)
    listed = [plain(x) for x in values] if isinstance(values, Iterable) else [values]
    if any(isinstance(one, bool) for one in listed):
        raise TypeError("episodes are chosen by their numbers, not by a mask")
    if not listed:
        # Leaving the option out would choose them all.
        raise ReelhouseError(
            "NOTHING_SELECTED", "the list of episodes is empty", "name at least one"
        )
    return list(map(operator.index, listed))


def flags(options: Mapping[str, object]) -> list[str]:
    """`dry_run=True` is `--dry-run`, and a list repeats its option. None and False are left out."""
    words = []
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        value: Any = given
        if name == "episodes" and value is not None:
            value = numbers(value)
        for one in map(plain, value if isinstance(value, list | tuple) else [value]):
            if one is not None and one is not False:
                words.append(flag if one is True else f"{flag}={word(one)}")
    return words
