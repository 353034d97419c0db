"""Decodes packets with no demuxer and no seek."""

import base64
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import av
import numpy as np

from ._colour import Converter, Pixels, converter, quarter_turns
from ._prepared import Array

_LIMITED_RANGE, _FULL_RANGE = 1, 2


@dataclass(slots=True)
class Run:
    """Packets in decode order, from a keyframe on."""

    first: int
    last: int
    pixels: Pixels
    # The pictures of a camera, and for some packets the positions there that they fill.
    pictures: Array
    wanted: dict[int, list[int]]
    # Each packet's number, offset and size.
    packets: list[tuple[int, int, int]] = field(default_factory=list)
    file: int = 0
    decoder: int = 0


class Undecodable(Exception):
    pass


class Decoder:
    """Serves every video of one codec configuration."""

    def __init__(self, setup: dict[str, Any]) -> None:
        codec = setup["codec"]
        # FFmpeg's own `av1` works only with a graphics card.
        name = "libdav1d" if codec == "av1" else codec
        context = cast("av.VideoCodecContext", av.CodecContext.create(name, "r"))
        # A codec's threads pay only in long runs. Runs are decoded side by side instead.
        context.thread_count = 1
        context.width, context.height = setup["width"], setup["height"]
        context.extradata = base64.b64decode(setup["configuration"]) or None
        if colour := setup["colour"]:
            context.colorspace = colour["matrix"]
            context.color_range = _FULL_RANGE if colour["full_range"] else _LIMITED_RANGE
        # Only H.264 marks the pictures to which no other refers at all.
        self._skips = codec == "h264"
        if codec == "h264":
            # Otherwise FFmpeg guesses how far frames are reordered, and may drop one.
            context.options = {"strict": "strict"}
        self._context = context
        self._setup = setup
        self._parameter_sets = base64.b64decode(setup["parameter_sets"])
        self._form: tuple[object, ...] = ()
        self._convert: Converter

    def decode(self, run: Run, data: bytes, data_offset: int) -> None:
        """Fills the run's pictures, or raises. `data` is its file from `data_offset` on."""
        context, view, wanted = self._context, memoryview(data), run.wanted
        context.flush_buffers()
        prefix = self._parameter_sets
        for number, offset, size in run.packets:
            body = view[offset - data_offset : offset - data_offset + size]
            packet = av.Packet(prefix + body if prefix else body)  # type: ignore[arg-type]
            packet.pts, prefix = number, b""
            if self._skips:
                context.skip_frame = "DEFAULT" if number in wanted else "NONREF"
            self._keep(context.decode(packet), run)
        if wanted:
            self._keep(context.decode(None), run)
        if wanted:
            raise Undecodable("its packet gives no picture")

    def _keep(self, frames: Sequence[av.VideoFrame], run: Run) -> None:
        for frame in frames:
            if frame.is_corrupt:
                raise Undecodable("its data is damaged")
            positions = run.wanted.pop(frame.pts, None)
            if positions is None:
                continue
            pictures, turns = run.pictures, quarter_turns(self._setup, run.pixels)
            size = (frame.height, frame.width)
            height, width = size[::-1] if turns % 2 else size
            if (height, width) != pictures.shape[1:3]:
                raise Undecodable(f"it is {width} by {height}, unlike the camera's others")
            form = (frame.format.name, size, frame.colorspace, frame.color_range, run.pixels)
            if form != self._form:
                self._form, self._convert = form, converter(frame, run.pixels, turns > 0)
            plane, shape = self._convert(frame).planes[0], (*size, pictures.shape[3])
            strides = (plane.line_size, pictures.shape[3] * pictures.itemsize, pictures.itemsize)
            picture: Array = np.ndarray(shape, pictures.dtype, plane, 0, strides)
            if turns:
                picture = np.rot90(picture, turns)
            for position in positions:
                _copy(picture, pictures[position])


def _copy(picture: Array, target: Array) -> None:
    if target.flags.c_contiguous:
        target[...] = picture
    else:
        # LeRobot depends on OpenCV, which parts channels three times as fast as NumPy or PyTorch.
        import cv2

        cv2.split(picture, list(target.transpose(2, 0, 1)))


class IdleDecoders:
    """Keeps the decoders that were used last, by the number of their configuration."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._idle: list[tuple[int, Decoder]] = []
        self._lock = threading.Lock()

    def take(self, number: int) -> Decoder | None:
        with self._lock:
            for at in range(len(self._idle) - 1, -1, -1):
                if self._idle[at][0] == number:
                    return self._idle.pop(at)[1]
        return None

    def give_back(self, number: int, decoder: Decoder) -> None:
        with self._lock:
            self._idle.append((number, decoder))
            if len(self._idle) > self._limit:
                del self._idle[0]
