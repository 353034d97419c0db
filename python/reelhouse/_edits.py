"""The commands that publish an edited version."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from . import results as r
from ._arguments import (
    Edit,
    Episodes,
    Names,
    Publishing,
    StrPath,
    each,
    joined,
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


def _frame_range(keep: str | slice | range | None) -> str | None:
    if not isinstance(keep, slice | range):
        return keep
    if keep.step not in (None, 1):
        raise ReelhouseError("OPTION_INVALID", "the frames to keep cannot have a step")
    return ":".join("" if end is None else str(end) for end in (keep.start, keep.stop))


def _share(part: float | Episodes) -> str:
    share = plain(part)
    return word(share) if isinstance(share, float) else numbers(share)


def _dimensions(given: str | Iterable[str | int]) -> str:
    return given if isinstance(given, str) else json.dumps([plain(one) for one in given])


class EditCommands(Commands):
    def delete(self, ref: str, **options: Unpack[Edit]) -> r.Outcome:
        """Drops episodes. Appending their folder again does not bring them back."""
        return self._publish("delete", ref, **options)

    def trim(
        self,
        ref: str,
        *,
        keep: str | slice | range | None = None,
        idle: bool = False,
        features: Names | None = None,
        threshold: float | None = None,
        margin: int | None = None,
        **options: Unpack[Edit],
    ) -> r.Outcome:
        """Keeps a range of each episode's frames, or cuts off its `idle` start and end."""
        motion = {
            "idle": idle,
            "feature": joined(features),
            "threshold": threshold,
            "margin": margin,
        }
        return self._publish("trim", ref, keep=_frame_range(keep), **motion, **options)

    def relabel(
        self,
        ref: str,
        task: str,
        *,
        episodes: Episodes | None = None,
        from_task: str | None = None,
        where: str | None = None,
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Gives episodes another task text."""
        chosen = {"episodes": episodes, "from_task": from_task, "where": where}
        return self._publish("relabel", ref, task=task, **chosen, **options)

    def replace_video(
        self, ref: str, mp4: StrPath, *, episode: int, camera: str, **options: Unpack[Publishing]
    ) -> r.Outcome:
        """Gives one episode another MP4 for one camera."""
        return self._publish(
            "replace-video", ref, local(mp4), episode=episode, camera=camera, **options
        )

    def stats(
        self,
        ref: str,
        *,
        relative_action: bool = False,
        chunk_size: int | None = None,
        exclude_joints: Names | None = None,
        absolute: bool = False,
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Computes the statistics from the rows. `exclude_joints=[]` makes every joint relative."""
        joints = joined(exclude_joints)
        excluded = {"exclude_joints": joints or None, "no_exclude_joints": joints == ""}
        kind = {"relative_action": relative_action, "chunk_size": chunk_size, "absolute": absolute}
        return self._publish("stats", ref, **kind, **excluded, **options)

    def revert(self, ref: str, **options: Unpack[Publishing]) -> r.Outcome:
        """Publishes an old version again, as the head of its branch."""
        return self._publish("revert", ref, **options)

    def undo(
        self, ref: str, *, prefer: r.Side | None = None, **options: Unpack[Publishing]
    ) -> r.Outcome:
        """Takes back one version's change, and keeps the later ones."""
        return self._publish("undo", ref, prefer=prefer, **options)

    def merge_branch(
        self,
        ref: str,
        *,
        into: str | None = None,
        prefer: r.Side | None = None,
        no_base: bool = False,
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Brings a branch's changes into `main`. A `MERGE_CONFLICT` lists its `conflicts`."""
        given = {"into": into, "prefer": prefer, "no_base": no_base}
        return self._publish("merge-branch", ref, **given, **options)

    def feature_add(
        self,
        ref: str,
        file: StrPath,
        *,
        columns: Names | None = None,
        name: str | None = None,
        dtype: str | None = None,
        replace: bool = False,
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Adds a file's columns as features."""
        given = {"columns": joined(columns), "name": name, "dtype": dtype, "replace": replace}
        return self._publish("feature add", ref, local(file), **given, **options)

    def feature_remove(self, ref: str, features: Names, **options: Unpack[Publishing]) -> r.Outcome:
        """Leaves features out of the next version."""
        return self._publish("feature remove", ref, *each(features), **options)

    def feature_rename(
        self, ref: str, old: str, new: str, **options: Unpack[Publishing]
    ) -> r.Outcome:
        """Renames a feature, also in the folders that are appended later."""
        return self._publish("feature rename", ref, old, new, **options)

    def feature_names(
        self, ref: str, feature: str, names: Names, **options: Unpack[Publishing]
    ) -> r.Outcome:
        """Names a vector's dimensions."""
        return self._publish("feature names", ref, feature, _dimensions(names), **options)

    def feature_select(
        self,
        ref: str,
        feature: str,
        dimensions: str | Iterable[str | int],
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Keeps and reorders a vector's dimensions, by position or name."""
        return self._publish("feature select", ref, feature, _dimensions(dimensions), **options)

    def split(
        self,
        ref: str,
        parts: Mapping[str, float | Episodes],
        *,
        seed: int | None = None,
        label: str | None = None,
        **options: Unpack[Publishing],
    ) -> list[r.Outcome]:
        """Makes a dataset of each part, which is a share such as 0.8, or episodes.

        With `label` the parts are values of that label, and the list has the one new version.
        """
        shares = pairs({name: _share(part) for name, part in parts.items()})
        made = self._run("split", ref, *shares, seed=seed, label=label, **options)
        return list(map(r.Outcome, made if label is None else [made]))

    def merge(
        self,
        dataset: str,
        refs: Names,
        *,
        rename: Mapping[str, str] | None = None,
        common_features: bool = False,
        robot_type: str | None = None,
        **options: Unpack[Publishing],
    ) -> r.Outcome:
        """Makes a new dataset of several versions, without copying video."""
        given = {
            "rename": pairs(rename),
            "common_features": common_features,
            "robot_type": robot_type,
        }
        return self._publish("merge", dataset, *each(refs), **given, **options)
