"""Decodes the frames that descriptors point to. Reads a JSON list of `Descriptor` from stdin.

Prints the take, step and camera that each frame shows.
"""

import io
import json
import sys
from functools import cache
from typing import TypedDict

import av
from lerobot_labels import Label, recognise


class Descriptor(TypedDict):
    uri: str
    offset: int
    length: int
    frame: int


@cache
def labels(path: str, offset: int, length: int) -> list[Label]:
    with open(path, "rb") as file:
        file.seek(offset)
        mp4 = io.BytesIO(file.read(length))
    with av.open(mp4, "r") as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    return [recognise((picture / 255).astype("float32").transpose(2, 0, 1)) for picture in pictures]


if __name__ == "__main__":
    wanted: list[Descriptor] = json.load(sys.stdin)
    print(json.dumps([labels(d["uri"], d["offset"], d["length"])[d["frame"]] for d in wanted]))
