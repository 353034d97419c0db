"""From rows to their pictures: plans a batch's packets, reads them, and decodes them."""

import gc
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import av
import numpy as np
from torch.utils.data import get_worker_info

from ._blocks import Blocks, Pending
from ._colour import Pixels, quarter_turns
from ._decoder import Decoder, IdleDecoders, Run, Undecodable
from ._failure import ReadError
from ._prepared import Array, Prepared, Rows

Backend = Literal["torchcodec", "pyav"]

DEFAULT_DECODERS = 16
_MOST_THREADS = 8
# A smaller picture is decoded in less time than it takes to hand it to a thread.
_LARGE_PIXELS = 160 * 120
# The words of a packet in the prepared table, after the two of its offset.
_SIZE, _FILE, _DECODER, _FIRST = 2, 3, 4, 5


def _thread_count() -> int:
    """This process's share of the cores, among the workers of all ranks on the machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    worker = get_worker_info()
    sharers = (worker.num_workers if worker else 1) * int(os.environ.get("LOCAL_WORLD_SIZE") or 1)
    return max(1, min(_MOST_THREADS, (cores or 1) // sharers))


class _Process:
    """What a fork or a pickle must not carry along."""

    def __init__(self, prepared: Prepared, decoders: int) -> None:
        self.id = os.getpid()
        if get_worker_info():
            # Loading the S3 client sets off a full collection, which would visit every object of
            # PyTorch and LeRobot, and so copy all pages that the worker shares with its parent.
            gc.freeze()
        self.blocks = Blocks(prepared)
        self.decoders = IdleDecoders(decoders)
        count = _thread_count()
        self.threads = ThreadPoolExecutor(count, "reelhouse-decode") if count > 1 else None


class Cameras:
    """Reads the pictures of any rows of a prepared version."""

    def __init__(self, prepared: Prepared, backend: Backend, decoders: int) -> None:
        if decoders < 1:
            message = f"a process cannot keep {decoders} decoders"
            raise ReadError("OPTION_INVALID", message, "give a number of at least 1")
        self.backend = backend
        self._prepared = prepared
        self._decoders = decoders
        self._process: _Process | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_process": None}

    def _own(self) -> _Process:
        if self._process is None or self._process.id != os.getpid():
            self._process = _Process(self._prepared, self._decoders)
        return self._process

    def images(self, camera: str, rows: Rows) -> list[bytes]:
        """The stored file of each row, for a camera of images."""
        records = self._prepared.packets[self._prepared.row_packets[camera][rows]].tolist()
        ranges = [
            (file, at := high << 32 | low, at + size) for low, high, size, file, *_ in records
        ]
        reads = self._own().blocks.begin(ranges)
        return [
            read()[start - offset : end - offset]
            for (_, start, end), (read, offset) in zip(ranges, reads, strict=True)
        ]

    def frames(self, wanted: Mapping[str, Rows], planar: bool = False) -> dict[str, Array]:
        """For rows of any shape, that shape by height, width and channel.

        Colour is 8-bit RGB, and depth one channel of 12-bit codes. With `planar`, each channel of a
        large picture lies apart in memory, as it will in a batch; that needs OpenCV.
        """
        process, pictures, runs = self._own(), {}, []
        for camera, rows in wanted.items():
            flat, own = self._plan(camera, rows.ravel(), planar)
            pictures[camera] = flat.reshape(*rows.shape, *flat.shape[1:])
            runs += own
        ranges = [self._locate(run) for run in runs]
        # In the order in which they are asked for, so that decoding starts with the first to come.
        order = sorted(range(len(runs)), key=ranges.__getitem__)
        reads = process.blocks.begin(ranges)

        def decode(at: int) -> None:
            self._decode(process, runs[at], *reads[at])

        large = any(one.shape[-3] * one.shape[-2] >= _LARGE_PIXELS for one in pictures.values())
        each = process.threads.map if process.threads and large and len(runs) > 1 else map
        for _ in each(decode, order):
            pass
        return pictures

    def _plan(self, camera: str, rows: Rows, planar: bool) -> tuple[Array, list[Run]]:
        """Room for the rows' pictures, and runs that decode no packet twice to fill it."""
        prepared = self._prepared
        depth = prepared.kinds[camera] == "depth"
        pixels: Pixels = "depth" if depth else self.backend
        sample = prepared.row_packets[camera][rows[0] if len(rows) else 0]
        setup = prepared.decoders[prepared.packets[sample, _DECODER]]
        count, height, width = len(rows), setup["height"], setup["width"]
        if quarter_turns(setup, pixels) % 2:
            height, width = width, height
        pictures: Array
        if depth:
            pictures = np.empty((count, height, width, 1), np.uint16)
        elif planar and height * width >= _LARGE_PIXELS:
            pictures = np.empty((count, 3, height, width), np.uint8).transpose(0, 2, 3, 1)
        else:
            pictures = np.empty((count, height, width, 3), np.uint8)

        packets = prepared.row_packets[camera][rows]
        positions = packets.argsort()
        packets = packets[positions]
        firsts = prepared.packets[packets, _FIRST]
        runs: list[Run] = []
        run = None
        for position, packet, first in zip(
            positions.tolist(), packets.tolist(), firsts.tolist(), strict=True
        ):
            if run and run.first <= first <= run.last:
                run.last = packet
                run.wanted.setdefault(packet, []).append(position)
            else:
                run = Run(first, packet, pixels, pictures, {packet: [position]})
                runs.append(run)
        return pictures, runs

    def _locate(self, run: Run) -> tuple[int, int, int]:
        """Lists the run's packets, and returns their file and the range that holds them."""
        records = self._prepared.packets[run.first : run.last + 1].tolist()
        run.file, run.decoder = records[0][_FILE], records[0][_DECODER]
        start, end = 1 << 64, 0
        for number, (low, high, size, _, _, first) in enumerate(records, run.first):
            # Frames that are shown before the opening keyframe refer to packets before it.
            if first >= run.first:
                offset = high << 32 | low
                run.packets.append((number, offset, size))
                start, end = min(start, offset), max(end, offset + size)
        return run.file, start, end

    def _decode(self, process: _Process, run: Run, read: Pending, offset: int) -> None:
        data, setup = read(), self._prepared.decoders[run.decoder]
        try:
            decoder = process.decoders.take(run.decoder) or Decoder(setup)
            decoder.decode(run, data, offset)
        except (Undecodable, av.FFmpegError, av.codec.codec.UnknownCodecError) as error:
            message = f"a frame of {setup['codec']} cannot be decoded: {error}"
            hint = "find it with `reelhouse verify`, or leave its camera out with `without`"
            file = process.blocks.file(run.file).uri
            raise ReadError("FRAME_UNDECODABLE", message, hint, file) from None
        process.decoders.give_back(run.decoder, decoder)
