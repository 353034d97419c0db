"""Edits datasets with LeRobot's own tools. Reads a JSON list of `Job` from stdin."""

import json
import shutil
import sys
from typing import NotRequired, TypedDict

import numpy as np
from lerobot.datasets import dataset_tools
from lerobot.datasets.lerobot_dataset import LeRobotDataset


class Job(TypedDict):
    source: str
    folder: str
    # One of these four.
    task: NotRequired[str]
    # A feature that holds each row's `index`.
    add: NotRequired[str]
    remove: NotRequired[str]
    delete: NotRequired[list[int]]


def edit(job: Job) -> None:
    folder = job["folder"]
    if "task" in job:
        shutil.copytree(job["source"], folder)
        dataset_tools.modify_tasks(LeRobotDataset("local/a", root=folder), new_task=job["task"])
        return
    dataset = LeRobotDataset("local/a", root=job["source"])
    if "add" in job:
        values = np.arange(dataset.meta.total_frames, dtype="float32").reshape(-1, 1)
        feature = {"dtype": "float32", "shape": (1,), "names": None}
        dataset_tools.add_features(dataset, {job["add"]: (values, feature)}, folder, "local/b")
    elif "remove" in job:
        dataset_tools.remove_feature(dataset, job["remove"], folder, "local/b")
    else:
        dataset_tools.delete_episodes(dataset, job["delete"], folder, "local/b")


if __name__ == "__main__":
    jobs: list[Job] = json.load(sys.stdin)
    for job in jobs:
        edit(job)
    print(json.dumps([job["folder"] for job in jobs]))
