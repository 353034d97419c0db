"""Turns decoded pictures into pixels as LeRobot's back ends do, which differ among themselves."""

from collections.abc import Callable
from functools import cache, partial
from importlib import metadata
from typing import Any, Literal, cast

import av
import av.filter
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

Pixels = Literal["torchcodec", "pyav", "depth"]
Converter = Callable[[av.VideoFrame], av.VideoFrame]


@cache
def _torchcodec_turns() -> bool:
    try:
        major, minor, *_ = metadata.version("torchcodec").split(".")
    except metadata.PackageNotFoundError:
        return False
    return (int(major), int(minor)) >= (0, 11)


def quarter_turns(setup: dict[str, Any], pixels: Pixels) -> int:
    """Of the MP4's rotation, counter-clockwise. Only torchcodec applies it, from 0.11 on."""
    turns: int = setup["quarter_turns"]
    return turns if turns and pixels == "torchcodec" and _torchcodec_turns() else 0


def converter(frame: av.VideoFrame, pixels: Pixels, turned: bool) -> Converter:
    """Serves every picture of this one's format, size, matrix and range. It turns none."""
    reformat = VideoReformatter().reformat
    if pixels != "torchcodec":
        return partial(reformat, format="gray12le" if pixels == "depth" else "rgb24")
    if turned or frame.width % 32:
        return _filter(frame)
    # torchcodec calls swscale itself at these widths. It passes on the matrix, but not the range,
    # which swscale then takes from the pixel format.
    full = frame.format.name.startswith(("yuvj", "gray"))
    return partial(
        reformat,
        format="rgb24",
        interpolation=int(Interpolation.BICUBIC),
        src_colorspace=frame.colorspace,
        # PyAV sets a matrix only between two that differ. RGB has none, so the value is unused.
        dst_colorspace=frame.colorspace + 1,
        src_color_range=int(ColorRange.JPEG if full else ColorRange.MPEG),
    )


def _filter(frame: av.VideoFrame) -> Converter:
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    scale = graph.add("scale", flags="bicubic", threads="1")
    graph.link_nodes(source, scale, graph.add("format", "rgb24"), graph.add("buffersink"))
    graph.configure()

    def convert(picture: av.VideoFrame) -> av.VideoFrame:
        graph.push(picture)
        return cast(av.VideoFrame, graph.pull())

    return convert
