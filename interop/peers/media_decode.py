"""Decodes MP4s with PyAV and torchcodec. Reads a JSON list of `Job` from stdin."""

import hashlib
import json
import random
import sys
from typing import Literal, NotRequired, TypedDict

import av
import numpy as np
import numpy.typing as npt
from torchcodec.decoders import VideoDecoder


class Job(TypedDict):
    path: str
    # Also fetch each frame on its own, out of order, as a training run does.
    seek: NotRequired[bool]


class Decoded(TypedDict, total=False):
    # From one pass with PyAV.
    pts: list[int]
    pixels: list[str]
    soundSeconds: float
    pyavSeeking: list[str]
    # From torchcodec: in one exact pass, or with `seek`, by approximate seeking.
    torchcodec: list[str]
    torchcodecSeconds: list[float]


def digest(array: npt.ArrayLike) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()[:12]


def pixels(frame: av.VideoFrame) -> str:
    return digest(frame.to_ndarray(format="rgb24"))


def seek_with_pyav(path: str, pts: int) -> str:
    with av.open(path) as container:
        stream = container.streams.video[0]
        container.seek(pts - 1, stream=stream)
        return next((pixels(f) for f in container.decode(stream) if f.pts == pts), "missing")


def fetch_with_torchcodec(decoder: VideoDecoder, ordinal: int) -> tuple[str, float]:
    try:
        frame = decoder.get_frame_at(ordinal)
    except RuntimeError as error:
        return str(error), -1
    return digest(frame.data.numpy()), frame.pts_seconds


def decode(job: Job) -> Decoded:
    path = job["path"]
    with av.open(path) as container:
        frames = [(frame.pts or 0, pixels(frame)) for frame in container.decode(video=0)]
    decoded = Decoded(pts=[pts for pts, _ in frames], pixels=[hashed for _, hashed in frames])

    with av.open(path) as container:
        if container.streams.audio:
            samples = sum(block.samples for block in container.decode(audio=0))
            decoded["soundSeconds"] = samples / container.streams.audio[0].rate

    order = list(range(len(frames)))
    if job.get("seek"):
        decoded["pyavSeeking"] = [seek_with_pyav(path, pts) for pts in decoded["pts"]]
        random.Random(0).shuffle(order)
    mode: Literal["approximate", "exact"] = "approximate" if job.get("seek") else "exact"
    decoder = VideoDecoder(path, seek_mode=mode)
    fetched = {}
    for ordinal in order:
        # With FFmpeg 8.1, a seek in reordered HEVC can return a frame left over from before it.
        # FFmpeg's own files show that too, so each such seek gets a new decoder.
        if job.get("seek") and decoder.metadata.codec == "hevc":
            decoder = VideoDecoder(path, seek_mode=mode)
        fetched[ordinal] = fetch_with_torchcodec(decoder, ordinal)
    decoded["torchcodec"] = [fetched[i][0] for i in sorted(fetched)]
    decoded["torchcodecSeconds"] = [fetched[i][1] for i in sorted(fetched)]
    return decoded


if __name__ == "__main__":
    print(json.dumps([decode(job) for job in json.load(sys.stdin)]))
