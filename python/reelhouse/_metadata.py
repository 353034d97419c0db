"""The commands for what a dataset says of itself: labels, tasks, `info.json`, files and rules."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import results as r
from ._arguments import (
    Edit,
    Episodes,
    Names,
    Publishing,
    Selection,
    StrPath,
    each,
    local,
    numbers,
    pairs,
    plain,
    word,
)
from ._base import Commands
from ._errors import ReelhouseError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _assignments(labels: Mapping[str, object]) -> list[str]:
    typed = {}
    for name, value in labels.items():
        if isinstance(value, str):
            typed[f"{name}:text"] = value
        elif isinstance(value, bool | int | float):
            typed[f"{name}:literal"] = json.dumps(value)
        elif value is not None:
            raise TypeError(f"the label {name} must be a bool, int, float or str, not {value!r}")
    return pairs(typed)


def _local(file: StrPath) -> str:
    """The command takes `-` for standard input or output."""
    return os.path.join(os.curdir, "-") if word(file) == "-" else local(file)


class MetadataCommands(Commands):
    def label(
        self,
        ref: str,
        labels: Mapping[str, r.Label | None] | None = None,
        *,
        unset: Names = (),
        from_: StrPath | None = None,
        options: Mapping[str, object] | None = None,
        **edit: Unpack[Edit],
    ) -> r.Outcome:
        """Labels the chosen episodes, or those of a file. Values keep their type; None unsets."""
        values = {name: plain(value) for name, value in (labels or {}).items()}
        if values and all(edit.get(key) is None for key in Selection.__annotations__):
            # `unset` alone would take the label from every episode.
            raise ReelhouseError(
                "OPTION_INVALID",
                "choose the episodes to label",
                "give `episodes`, `task` or `where`",
            )
        unset = each(unset) + [name for name, value in values.items() if value is None]
        given = {"unset": unset, "from_": from_ and local(from_), "option": pairs(options), **edit}
        return self._publish("label", ref, *_assignments(values), **given)

    def task_rename(self, ref: str, old: str, new: str, **options: Unpack[Publishing]) -> r.Outcome:
        """Changes a task's text everywhere."""
        return self._publish("task rename", ref, old, new, **options)

    def set(
        self,
        ref: str,
        values: Mapping[str, object] | None = None,
        *,
        unset: Names = (),
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Edits `info.json`'s own keys, such as `robot_type`."""
        texts = {
            key: json.dumps(plain(one), allow_nan=False) for key, one in (values or {}).items()
        }
        return self._publish("set", ref, *pairs(texts), unset=each(unset), **options)

    def rules(self, ref: str) -> list[r.Rule]:
        """The standing edits that `append` applies."""
        return list(map(r.Rule, self._run("rules", ref)))

    def rules_remove(self, ref: str, remove: Episodes, **options: Unpack[Publishing]) -> r.Outcome:
        """Publishes a version without the rules of these numbers."""
        return self._publish("rules", ref, remove=numbers(remove), **options)

    def file_ls(self, ref: str, path: str = "") -> list[r.File]:
        """The dataset's other files, such as its card."""
        return list(map(r.File, self._run("file ls", ref, path)))

    def file_get(self, ref: str, path: str, local_file: StrPath) -> Path:
        """Saves one of them."""
        return Path(self._run("file get", ref, path, _local(local_file))["file"])

    def file_put(
        self, ref: str, path: str, content: StrPath | bytes, **options: Unpack[Publishing]
    ) -> r.Outcome:
        """Adds or replaces one, from a local file or from bytes."""
        if not isinstance(content, bytes):
            return self._publish("file put", ref, path, _local(content), **options)
        with tempfile.TemporaryDirectory(prefix="reelhouse-") as folder:
            file = Path(folder, "content")
            file.write_bytes(content)
            return self._publish("file put", ref, path, file, **options)

    def file_rm(self, ref: str, path: str, **options: Unpack[Publishing]) -> r.Outcome:
        """Removes one."""
        return self._publish("file rm", ref, path, **options)
