"""Measures shuffled batches through `LeRobotDataset`. Reads a JSON list of `Job` from stdin.

Each job runs in a process of its own, forked from one that has only imported the libraries.
"""

import hashlib
import json
import multiprocessing
import os
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import datasets
import lancedb  # noqa: F401
import numpy as np
import reelhouse
import torchcodec.decoders  # noqa: F401
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from reelhouse.frames._prepared import Prepared, Rows
from torch.utils.data import DataLoader

BATCH, ACTIONS, RATE = 32, 100, 30
CAMERAS = ("observation.images.top", "observation.images.wrist")


class Job(TypedDict):
    # A warehouse, if there is a ref; else the root of an export or of a Lance dataset.
    location: str
    ref: NotRequired[str]
    # Holds all that the readers cache.
    cache: str
    batches: int
    frames: int
    workers: int
    # The address of the delaying proxy, which counts what it sends.
    proxy: NotRequired[str]


def open_dataset(job: Job) -> LeRobotDataset:
    deltas = {"action": [step / RATE for step in range(ACTIONS)]}
    if job["frames"] > 1:
        deltas |= dict.fromkeys(CAMERAS, [-step / RATE for step in reversed(range(job["frames"]))])
    options: dict[str, Any] = {"delta_timestamps": deltas, "return_uint8": True}
    if "ref" in job:
        return reelhouse.Warehouse(job["location"]).dataset(job["ref"], **options)
    if "proxy" in job:
        options["storage_options"] = {"aws_endpoint": job["proxy"], "allow_http": "true"}
    return LeRobotDataset("local/bench", root=job["location"], **options)


def sent_bytes(job: Job) -> int:
    if "proxy" not in job:
        return 0
    with urllib.request.urlopen(job["proxy"] + "/") as reply:
        return int(reply.read())


def needed_bytes(dataset: LeRobotDataset, rows: Rows) -> int:
    """Of the packets from each frame's keyframe up to the frame."""
    prepared = Prepared(dataset.root)
    ends = np.cumsum(prepared.packets[:, 2], dtype=np.int64)
    last = np.concatenate([prepared.row_packets[camera][rows] for camera in CAMERAS])
    first = prepared.packets[last, 5]
    return int((ends[last] - ends[first] + prepared.packets[first, 2]).sum())


def own_megabytes(process: int) -> float:
    """What it alone has written to. Pages of mapped files belong to the kernel's cache."""
    lines = Path(f"/proc/{process}/smaps").read_text().splitlines()
    total, private = 0, False
    for line in lines:
        name, value, *_ = line.split()
        if not name.endswith(":"):
            private = value[3] == "p"
        elif name == "Private_Dirty:" and private:
            total += int(value)
    return total * 1024 / 1e6


def measure(job: Job) -> dict[str, Any]:
    os.environ["REELHOUSE_CACHE"] = job["cache"]
    datasets.config.HF_DATASETS_CACHE = Path(job["cache"], "datasets")
    workers, count = job["workers"], job["batches"]
    called = time.perf_counter()
    dataset = open_dataset(job)
    # Each worker's first batch pays for its start, and is not counted.
    warm = max(1, workers)
    rows = np.random.default_rng(0).choice(len(dataset), (warm + count, BATCH), replace=False)
    lance = dataset.meta.storage_format == "lance"
    loader = DataLoader(
        dataset,
        batch_sampler=rows.tolist(),
        num_workers=workers,
        multiprocessing_context=("forkserver" if lance else "fork") if workers else None,
        persistent_workers=workers > 0,
    )
    before = sent_bytes(job)
    batches = iter(loader)
    first, *_ = [next(batches) for _ in range(warm)]
    start, cpu = time.perf_counter(), time.process_time()
    for _ in batches:
        pass
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    values = b"".join(first[key].numpy().tobytes() for key in ("action", *CAMERAS))
    children = [child.pid for child in multiprocessing.active_children() if child.pid]
    return {
        "firstBatchMs": (start - called) * 1000,
        "ms": seconds * 1000 / max(1, count * BATCH),
        "cpuMs": cpu * 1000 / max(1, count * BATCH),
        "sha256": hashlib.sha256(values).hexdigest(),
        "fetchedBytes": sent_bytes(job) - before,
        "neededBytes": needed_bytes(dataset, rows.ravel()) if "ref" in job else 0,
        "workerMb": max(map(own_megabytes, children), default=0),
    }


def in_own_process(job: Job) -> object:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(measure(job)))
    child.start()
    sender.close()
    result = receiver.recv()
    child.join()
    return result


if __name__ == "__main__":
    # Lance cannot be forked once it has run. This spares each of its workers the imports.
    libraries = ["lerobot.datasets.lerobot_dataset", "lancedb", "torchcodec.decoders"]
    multiprocessing.set_forkserver_preload(libraries)
    print(json.dumps([in_own_process(job) for job in json.load(sys.stdin)]))
