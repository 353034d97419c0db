"""Compares versions that are read in place with their exports, under LeRobot's own reader.

Reads a JSON list of `Job` from stdin. Prints for each the items compared, and what differs.
"""

import json
import random
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import reelhouse
import torch
from lerobot.datasets import video_utils
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from torchvision.transforms import v2

MOST_ROWS, BATCH = 64, 32
STEPS = [-3, -1, 0, 0, 2, 40]


class Job(TypedDict):
    # The same version is in each.
    warehouses: list[str]
    ref: str
    without: list[str]
    export: str
    # How far the pixels of a camera may be off on average, where the export had to encode them.
    loss: float
    # Whether to try every variant of the options.
    thorough: bool


def differences(ours: object, theirs: object, loss: float = 0) -> Iterator[str]:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        if list(ours) != list(theirs):
            yield f"has the keys {list(ours)}, not {list(theirs)}"
        else:
            yield from (f"{k} {d}" for k in ours for d in differences(ours[k], theirs[k], loss))
    elif type(ours) is not type(theirs):
        yield f"is a {type(ours)}, not a {type(theirs)}"
    elif isinstance(ours, torch.Tensor | np.ndarray):
        a, b = torch.as_tensor(ours), torch.as_tensor(theirs)
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            yield f"is {a.dtype} {a.shape}, not {b.dtype} {b.shape}"
        elif not bool(((a == b) | (a.isnan() & b.isnan())).all()):
            distance = (a.double() - b.double()).abs()
            scale = 255 if a.dtype == torch.uint8 else 1
            if a.ndim < 3 or distance.mean() >= loss * scale:
                yield f"is off by up to {distance.max():g}, and {distance.mean():g} on average"
    elif repr(ours) != repr(theirs):
        yield f"is {ours!r}, not {theirs!r}"


def described(dataset: LeRobotDataset) -> dict[str, Any]:
    meta, mapping = dataset.meta, dataset.absolute_to_relative_idx
    # An export has files of its own.
    own = [name for name in meta.episodes.column_names if not name.endswith("_index")]
    own = [name for name in own if not name.startswith("videos/")]
    ranges = ["episode_index", "dataset_from_index", "dataset_to_index"]
    return {
        "sizes": (len(dataset), dataset.num_frames, dataset.num_episodes, dataset.episodes),
        "mapping": mapping and dict(mapping),
        "info": {
            key: value for key, value in meta.info.to_dict().items() if key != "storage_format"
        },
        "stats": meta.stats,
        "tasks": meta.tasks.to_dict(),
        "episode columns": meta.episodes.column_names,
        "episodes": meta.episodes.select_columns(ranges + own).to_dict(),
        "scores": {path.name: path.read_bytes() for path in sorted(dataset.root.glob("scores/*"))},
    }


def variants(export: LeRobotDataset, chance: random.Random) -> list[dict[str, Any]]:
    stackable = [k for k, f in export.features.items() if "str" not in f["dtype"] != "language"]
    # LeRobot's own reader fails on a window of these.
    stackable = [key for key in stackable if key not in ("timestamp", "task_index")]
    deltas = {key: [step / export.fps for step in STEPS] for key in reversed(stackable)}
    single = {key: [1 / export.fps] for key in stackable}
    count = export.num_episodes
    episodes = chance.sample(range(count), (count + 1) // 2)
    return [
        {},
        {"delta_timestamps": deltas, "return_uint8": True, "episodes": episodes},
        {"delta_timestamps": single, "video_backend": "pyav", "depth_output_unit": "m"},
        {"image_transforms": v2.RandomResizedCrop((24, 32)), "episodes": episodes[:1]},
    ]


def item_of(dataset: LeRobotDataset, row: int) -> dict[str, Any]:
    item: dict[str, Any]
    try:
        item = dataset[row]
    except video_utils.FrameTimestampError:
        # After the end of an HEVC video, torchcodec 0.10 keeps a picture past its next seek.
        video_utils._default_decoder_cache.clear()
        item = dataset[row]
    return item


def views(dataset: LeRobotDataset, rows: list[int], whole: bool) -> dict[str, Any]:
    """All that is asked of a dataset, by the name under which a difference is told."""
    in_place = dataset.meta.storage_format == "reelhouse"
    torch.manual_seed(0)
    seen: dict[str, Any] = {"the dataset's": described(dataset)}
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        items = dataset.__getitems__(batch) if in_place else [item_of(dataset, r) for r in batch]
        seen |= {f"row {batch[at]} at {start + at}:": item for at, item in enumerate(items)}
    walk = range(min(len(dataset), 20 if whole else 3))
    seen |= {f"row {row} in a walk:": item_of(dataset, row) for row in [*walk, -1]}
    if whole or dataset.episodes:
        seen |= {f"raw row {row}:": dataset.get_raw_item(row) for row in rows[:2]}
        seen["tasks"] = dataset.hf_dataset.data.column("task_index").to_numpy().copy()
    return seen


def judge(job: Job) -> dict[str, Any]:
    chance, faults, count = random.Random(job["ref"]), [], 0
    roots: dict[str, Path] = {}
    plain = LeRobotDataset("local/test", root=job["export"])
    for number, options in enumerate(variants(plain, chance)[: None if job["thorough"] else 2]):
        export = LeRobotDataset("local/test", root=job["export"], **options) if number else plain
        size = len(export)
        rows = [*chance.sample(range(size), min(size, 6 if number else MOST_ROWS)), 0, 0, -size]
        expected = views(export, rows, number == 0)
        # Where the bytes come from matters only to how they are read.
        for location in job["warehouses"][: 1 if number > 1 else None]:
            if location in roots and "video_backend" not in options:
                # As `lerobot-train` opens it, which starts no command.
                dataset = LeRobotDataset("local/test", root=roots[location], **options)
            else:
                warehouse = reelhouse.Warehouse(location)
                dataset = warehouse.dataset(job["ref"], without=job["without"], **options)
            roots[location] = dataset.root
            assert type(dataset) is LeRobotDataset
            assert not list(Path(dataset.root).rglob("*.mp4"))
            found = differences(views(dataset, rows, number == 0), expected, job["loss"])
            faults += [f"{location}, with {list(options)}: {fault}" for fault in found][:3]
            count += len(rows)
    return {"items": count, "faults": faults}


if __name__ == "__main__":
    warnings.simplefilter("ignore", reelhouse.ReelhouseWarning)
    print(json.dumps([judge(job) for job in json.load(sys.stdin)]))
