"""An MP4's rotation, by torchcodec's release. It needs LeRobot: reader_cases.py takes these in."""

import shutil
import struct
from pathlib import Path
from unittest import mock

import torch
from reelhouse import ReelhouseError
from reelhouse.frames import _colour
from scratch import FRONT, MONDAY, InScratch

# The display matrix's first five numbers, by quarter turns counter-clockwise.
MATRICES = {1: (0, -1, 0, 1, 0), 2: (-1, 0, 0, 0, -1), 3: (0, 1, 0, -1, 0)}


class Rotation(InScratch):
    def turned_copy(self, turns: int) -> Path:
        folder = Path(shutil.copytree(MONDAY, f"turned-{turns}"))
        for video in folder.rglob("*.mp4"):
            data = bytearray(video.read_bytes())
            start = data.index(b"tkhd") - 4
            end = start + int.from_bytes(data[start : start + 4], "big")
            struct.pack_into(">5i", data, end - 44, *(one << 16 for one in MATRICES[turns]))
            video.write_bytes(data)
        return folder

    def install(self, release: str) -> None:
        patch = mock.patch.object(_colour, "metadata", version=lambda _: release)
        patch.start()
        self.addCleanup(patch.stop)
        _colour._torchcodec_turns.cache_clear()
        self.addCleanup(_colour._torchcodec_turns.cache_clear)

    def test_only_torchcodec_from_0_11_on_turns_pictures(self) -> None:
        for turns in MATRICES:
            name = f"d{turns}"
            self.warehouse.import_(self.turned_copy(turns), name)
            self.install("0.10.0a0")
            stored = self.warehouse.dataset(name, return_uint8=True)[7][FRONT]
            self.assertEqual(stored.shape, (3, 240, 320))
            self.install("0.11.1+cpu")
            expected = stored.rot90(turns, (1, 2))
            dataset = self.warehouse.dataset(name, return_uint8=True)
            self.assertTrue(torch.equal(dataset[7][FRONT], expected))
            self.assertTrue(torch.equal(self.warehouse.collator(name).frames(7)[FRONT], expected))
        plain = self.warehouse.dataset(name, return_uint8=True, video_backend="pyav")
        self.assertTrue(torch.equal(plain[7][FRONT], stored))

    def test_a_camera_that_is_both_wide_and_tall_gives_no_batch_of_both(self) -> None:
        self.warehouse.import_(MONDAY, "wide")
        self.warehouse.import_(self.turned_copy(1), "d")
        self.warehouse.merge("both", ["wide", "d"])
        self.install("0.11.1")
        dataset = self.warehouse.dataset("both")
        self.assertEqual(dataset[0][FRONT].shape, (3, 240, 320))
        self.assertEqual(dataset[-1][FRONT].shape, (3, 320, 240))
        with self.assertRaisesRegex(ReelhouseError, "unlike"):
            dataset.__getitems__([0, -1])
