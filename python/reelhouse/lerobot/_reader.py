"""The reader that LeRobot's storage hook asks for."""

import operator
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from lerobot.datasets.dataset_metadata import LeRobotDatasetMetadata
from lerobot.datasets.dataset_reader import DatasetReader
from lerobot.datasets.video_utils import (
    apply_rgb_transforms,
    convert_image_depth_units,
    dequantize_depth_frames,
)

from .._errors import ReelhouseError
from ..frames._cameras import DEFAULT_DECODERS, Cameras
from ..frames._prepared import Array, Prepared, Rows
from ..frames._ranks import check_launched_version
from ._backend import chosen_backend
from ._columns import Columns
from ._selection import Selection

Item = dict[str, Any]
Transform = Callable[[torch.Tensor], torch.Tensor]

# A walk through neighbouring rows reads up to this many pictures of a camera at a time.
_MOST_AHEAD = 16


class ReelhouseReader(DatasetReader):  # type: ignore[misc]
    """It extends LeRobot's own reader, since only that may have an `hf_dataset`."""

    def __init__(
        self,
        *,
        meta: LeRobotDatasetMetadata,
        episodes: list[int] | None,
        delta_timestamps: dict[str, list[float]] | None,
        image_transforms: Transform | None,
        tolerance_s: float,
        return_uint8: bool,
        depth_output_unit: str,
        video_decoder_cache_size: int = DEFAULT_DECODERS,
        storage_options: dict[str, str] | None = None,
        **_: object,
    ) -> None:
        if storage_options:
            hint = "set AWS's variables or profile, as for the command"
            raise ReelhouseError("OPTION_INVALID", "Reelhouse takes no storage_options", hint)
        backend = chosen_backend()
        super().__init__(
            meta=meta,
            root=meta.root,
            episodes=episodes,
            tolerance_s=tolerance_s,
            video_backend=backend,
            delta_timestamps=delta_timestamps,
            image_transforms=image_transforms,
            return_uint8=return_uint8,
            depth_output_unit=depth_output_unit,
        )
        if self.episodes == []:
            message, hint = "no episode is selected", f"they are 0 to {meta.total_episodes - 1}"
            raise ReelhouseError("EPISODE_NOT_FOUND", message, hint)
        for name in self.delta_indices or ():
            if name not in meta.features:
                hint = f"the features are {', '.join(meta.features)}"
                message = f"delta_timestamps names {name!r}, which is no feature"
                raise ReelhouseError("FEATURE_NOT_FOUND", message, hint)
        self._prepared = Prepared(meta.root)
        check_launched_version(self._prepared.version_id)
        self.cameras = Cameras(self._prepared, backend, video_decoder_cache_size)
        self._columns = Columns(self._prepared, self.cameras, meta.features)
        self._selection = self.episodes and Selection(self._prepared.episode_ends, self.episodes)
        self._walk = (-1, 0)

    def __getstate__(self) -> dict[str, Any]:
        made = dict.fromkeys(("hf_dataset", "_column_views_source", "_column_views_transform"))
        return {**self.__dict__, **made, "_column_views": {}, "_ahead": {}}

    def set_image_transforms(self, image_transforms: Transform | None) -> None:
        super().set_image_transforms(image_transforms)
        self._ahead: dict[int, Item] = {}

    @property
    def num_frames(self) -> int:
        return len(self._selection) if self._selection else self._prepared.row_count

    @property
    def absolute_to_relative_idx(self) -> Mapping[int, int] | None:
        return self._selection or None

    def _build_index_mapping(self) -> None:
        self._absolute_to_relative_idx = self.absolute_to_relative_idx

    def _load_hf_dataset(self) -> Any:
        rows = self._selection.rows(np.arange(self.num_frames)) if self._selection else None
        return self._columns.as_hf_dataset(rows)

    def _positions(self, indices: Sequence[int]) -> Rows:
        count = self.num_frames
        for at in indices:
            if not -count <= operator.index(at) < count:
                raise IndexError(f"there is no row {at} among {count}")
        return np.fromiter(indices, np.int64) % count

    def get_items(self, indices: list[int]) -> list[Item]:
        return [self._finish(item) for item in self._read(self._positions(indices))]

    def get_item(self, idx: int) -> Item:
        """In a walk through the rows, each would otherwise be decoded from its keyframe."""
        position = int(self._positions([idx])[0])
        expected, walked = self._walk
        walked = walked + 1 if position == expected else 0
        self._walk = (position + 1, walked)
        item = self._ahead.pop(position, None)
        if item is None:
            windows = [
                len(d) for k, d in (self.delta_indices or {}).items() if k in self._prepared.kinds
            ]
            count = max(1, min(walked, _MOST_AHEAD // max([1, *windows])))
            item, *others = self._read(np.arange(position, min(position + count, self.num_frames)))
            self._ahead = dict(enumerate(others, position + 1))
        return self._finish(item)

    def _finish(self, item: Item) -> Item:
        if self._image_transforms is not None:
            meta = self._meta
            apply_rgb_transforms(item, self._image_transforms, meta.camera_keys, meta.depth_keys)
        convert_image_depth_units(item, self._image_depth_units, self._depth_output_unit)
        return item

    def _read(self, positions: Rows) -> list[Item]:
        """Works a column at a time, and orders the keys as LeRobot does."""
        if len(positions) == 0:
            return []
        prepared = self._prepared
        rows = self._selection.rows(positions) if self._selection else positions
        windows, padding = self._windows(rows)
        columns = {
            name: self._columns.read(name, windows.get(name, rows)) for name in self._columns.names
        }
        columns.update(padding)
        videos = {name: windows.get(name, rows[:, None]) for name in self._meta.video_keys}
        # A transform's rounding depends on the order in memory, so it gets the back end's own.
        planar = self._image_transforms is None
        for name, pictures in self.cameras.frames(videos, planar).items():
            columns[name] = self._pictures(name, pictures)
        tasks = prepared.numbers["task_index"][rows].astype(np.int64)
        columns["task"] = [str(task) for task in self._meta.tasks.index.array[tasks]]
        return [
            dict(zip(columns, values, strict=True))
            for values in zip(*columns.values(), strict=True)
        ]

    def _windows(self, rows: Rows) -> tuple[dict[str, Rows], dict[str, Sequence[torch.Tensor]]]:
        """For each key with deltas, each row's window within its episode, and what is padding."""
        windows: dict[str, Rows] = {}
        padding: dict[str, Sequence[torch.Tensor]] = {}
        ends = self._prepared.episode_ends
        episodes = np.searchsorted(ends, rows, "right")[:, None]
        first, last = np.where(episodes > 0, ends[episodes - 1], 0), ends[episodes] - 1
        for name, deltas in (self.delta_indices or {}).items():
            wanted = rows[:, None] + np.asarray(deltas, np.int64)
            windows[name] = np.minimum(np.maximum(wanted, first), last)
            padding[f"{name}_is_pad"] = torch.from_numpy(windows[name] != wanted).unbind()
        return windows, padding

    def _pictures(self, name: str, pictures: Array) -> Sequence[torch.Tensor]:
        frames = torch.from_numpy(pictures).permute(0, 1, 4, 2, 3)
        if name in self._depth_encoder_configs:
            settings, unit = self._depth_encoder_configs[name], self._depth_output_unit
            return [dequantize_depth_frames(one, settings, unit).squeeze(0) for one in frames]
        if self.cameras.backend == "pyav":
            frames = frames.contiguous()
        loaded = frames if self._return_uint8 else frames.float().div_(255)
        return loaded.squeeze(1).unbind()


DATASET_READER = ReelhouseReader


def localize_root(_repo_id: str | None, root: str | Path, *_: object, **__: object) -> NoReturn:
    """LeRobot asks each format about every address. A prepared folder is always a plain path."""
    raise FileNotFoundError(f"{root} is no folder that `reelhouse prepare` has made")
