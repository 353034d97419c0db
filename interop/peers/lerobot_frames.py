"""Checks that LeRobot gives row i of each episode frame i of that episode's own MP4.

Reads a `Job` from stdin, and prints how many rows it compared and which are wrong.
"""

import json
import os
import sys
import tempfile
from typing import TypedDict

import torch
from lerobot_judge import load
from torchcodec.decoders import VideoDecoder


class Job(TypedDict):
    folder: str
    camera: str
    # One for each episode.
    videos: list[str]
    # Every so many rows are compared.
    step: int


def compare(job: Job) -> dict[str, object]:
    dataset = load(job["folder"], "torchcodec")
    decoders = [VideoDecoder(video) for video in job["videos"]]
    rows = range(0, len(dataset), job["step"])
    wrong = []
    for row in rows:
        item = dataset[row]
        own = decoders[int(item["episode_index"])][int(item["frame_index"])]
        if not torch.equal((item[job["camera"]] * 255).round().to(torch.uint8), own):
            wrong.append(row)
    return {"compared": len(rows), "wrong": wrong}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HF_DATASETS_CACHE"] = cache
        print(json.dumps(compare(json.load(sys.stdin))))
