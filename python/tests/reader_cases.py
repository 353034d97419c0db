"""The reader in workers, under damage and on a failing S3.

It needs LeRobot, and a bucket on a local S3 server: interop/test/in-place.test.ts runs it.
"""

import contextlib
import http.client
import io
import os
import pickle
import random
import re
import shutil
import threading
import unittest
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import botocore.session
import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.sampler import EpisodeAwareSampler
from rank_cases import Ranks  # noqa: F401
from reelhouse import Warehouse
from rotation_cases import Rotation  # noqa: F401
from scratch import FRONT, MONDAY, ROOT, TUESDAY, InScratch
from torch.utils.data import DataLoader, default_collate

WINDOWS = {"action": [0, 1 / 15, 1], FRONT: [-1 / 15, 0]}
ROWS = random.Random(1).sample(range(281), 24)
BATCHES = [ROWS[at : at + 6] for at in range(0, len(ROWS), 6)]


def packs(warehouse: str) -> list[Path]:
    return sorted(Path(warehouse).rglob("*.video"))


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    data = change(path.read_bytes())
    path.unlink()
    path.write_bytes(data)


def flipped(data: bytes) -> bytes:
    """Changes one bit in every kilobyte."""
    changed = np.frombuffer(data, np.uint8).copy()
    changed[::1000] ^= 1
    return changed.tobytes()


class Reading(InScratch):
    def assert_same(self, ours: dict[str, Any], theirs: dict[str, Any]) -> None:
        self.assertEqual(list(ours), list(theirs))
        for key, value in theirs.items():
            same = torch.equal(ours[key], value) if torch.is_tensor(value) else ours[key] == value
            self.assertTrue(same, key)

    def assert_loads(self, dataset: LeRobotDataset, **loading: Any) -> None:
        source = LeRobotDataset("a/b", root=MONDAY, delta_timestamps=dataset.delta_timestamps)
        loaded = DataLoader(dataset, batch_sampler=BATCHES, **loading)
        for rows, batch in zip(BATCHES, loaded, strict=True):
            self.assert_same(batch, default_collate(source.__getitems__(rows)))


class OnDisk(Reading):
    def setUp(self) -> None:
        super().setUp()
        self.warehouse.import_(MONDAY, "d")

    def test_forked_workers_keep_the_version_that_was_opened(self) -> None:
        dataset = self.warehouse.dataset("d", delta_timestamps=WINDOWS)
        dataset.__getitems__(ROWS)
        self.warehouse.append(TUESDAY, "d")
        self.warehouse.delete("d", episodes=[0])
        self.assert_loads(dataset, num_workers=2, multiprocessing_context="fork")
        self.assertEqual(dataset.revision, self.warehouse.log("d")[-1].version_id)

    def test_pickles_without_its_rows_and_keeps_no_file_open(self) -> None:
        dataset = self.warehouse.dataset("d")
        size, files = len(pickle.dumps(dataset)), len(os.listdir("/dev/fd"))
        self.assertEqual(len(dataset[:40]), 40)
        self.assertEqual(len(dataset.hf_dataset), 281)
        self.assertLessEqual(len(os.listdir("/dev/fd")), files)
        self.assertLess(len(pickle.dumps(dataset)), size + 100)
        self.assert_loads(pickle.loads(pickle.dumps(dataset)))

    def test_takes_indices_and_samplers_as_lerobot_does(self) -> None:
        dataset = self.warehouse.dataset("d", episode_filter=lambda one: one["episode_index"] % 2)
        episodes = dataset.meta.episodes
        sampler = EpisodeAwareSampler(
            episodes["dataset_from_index"],
            episodes["dataset_to_index"],
            episode_indices_to_use=dataset.episodes,
            absolute_to_relative_idx=dataset.absolute_to_relative_idx,
        )
        self.assertEqual(list(sampler), list(range(len(dataset))))
        for index in (np.int32(3), torch.tensor(3), 3 - len(dataset)):
            self.assert_same(dataset[index], dataset[3])
        for index in (len(dataset), -len(dataset) - 1, 2**70):
            self.assertRaises(IndexError, dataset.__getitem__, index)
        self.assertRaises(TypeError, dataset.__getitem__, 1.0)
        self.assertEqual(dataset.__getitems__([]), [])

    def test_items_share_no_values_and_take_the_transform_of_the_moment(self) -> None:
        dataset = self.warehouse.dataset("d", return_uint8=True)
        first, second = dataset.__getitems__([5, 5])
        first[FRONT].zero_()
        first["action"].zero_()
        self.assert_same(second, dataset[5])
        self.assertTrue(all(item[FRONT].any() for item in dataset[:5]))
        dataset.set_image_transforms(torch.zeros_like)
        self.assertFalse(dataset[5][FRONT].any())

    def test_takes_the_episodes_that_a_query_gives(self) -> None:
        column = self.warehouse.sql("d", "select episode_index from episodes where length > 72")[0]
        for given in (column, list(column), column.to_numpy(), iter(column.to_pylist())):
            dataset = self.warehouse.dataset("d", episodes=given)
            self.assertEqual(repr(dataset.episodes), repr(column.to_pylist()))
        self.assertRaises(TypeError, self.warehouse.dataset, "d", episodes=[True, False])

    def test_takes_the_back_end_also_as_lerobot_train_gives_it(self) -> None:
        root = self.warehouse.dataset("d").root
        for backend in ("pyav", "torchcodec"):
            ours, theirs = (
                LeRobotDataset("a/b", at, video_backend=backend) for at in (root, MONDAY)
            )
            self.assertEqual(ours.reader.cameras.backend, backend)
            self.assert_same(ours[7], theirs[7])

    def test_an_open_dataset_outlives_the_cache(self) -> None:
        Path("notes.csv").write_text("episode_index,note\n0,good\n1,bad\n2,bad\n3,bad\n")
        self.warehouse.feature_add("d", "notes.csv")
        dataset = self.warehouse.dataset("d")
        self.warehouse.cache_clear()
        self.assertEqual(dataset[7]["note"], "good")

    def test_refuses_options_that_cannot_hold(self) -> None:
        cases: list[tuple[str, dict[str, Any]]] = [
            ("OPTION_INVALID", {"force_cache_sync": True}),
            ("OPTION_INVALID", {"video_decoder_cache_size": 0}),
            ("OPTION_INVALID", {"video_backend": "decord"}),
            ("OPTION_INVALID", {"episodes": "0-2"}),
            ("EPISODE_NOT_FOUND", {"episodes": [9]}),
            ("FEATURE_NOT_FOUND", {"delta_timestamps": {"actions": [0]}}),
            ("FEATURE_NOT_FOUND", {"without": "actions"}),
        ]
        for code, options in cases:
            self.refusal(code, lambda: self.warehouse.dataset("d", **options))  # noqa: B023

    def test_the_collator_adds_frames_to_samples_of_ones_own(self) -> None:
        collator = self.warehouse.collator("d", cameras=[FRONT])
        source = LeRobotDataset("a/b", root=MONDAY, return_uint8=True)
        samples = [{"index": [row, 0], "weight": 2} for row in ROWS]
        loader: Any = DataLoader(samples, 24, collate_fn=collator, num_workers=1)  # type: ignore[arg-type]
        [batch] = loader
        self.assertEqual(list(batch), ["index", "weight", FRONT])
        expected = [[source[row][FRONT], source[0][FRONT]] for row in ROWS]
        self.assertTrue(torch.equal(batch[FRONT], torch.stack(list(map(torch.stack, expected)))))
        self.assertTrue(torch.equal(collator.frames(-1)[FRONT], source[280][FRONT]))
        self.assertRaises(IndexError, collator.frames, [281])
        self.refusal("FEATURE_NOT_FOUND", lambda: collator.frames([0], ["action"]))

    def test_the_manuals_examples_print_what_their_comments_say(self) -> None:
        self.warehouse.import_(MONDAY, "pick-place")
        code = os.environ["REELHOUSE_TEST_EXAMPLE"]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        self.assertEqual(printed.getvalue().splitlines(), re.findall(r"print\(.*\)  # (.*)", code))

    def test_a_changed_or_lost_file_raises_also_from_a_worker(self) -> None:
        dataset = self.warehouse.dataset("d")
        dataset[0]
        shutil.copytree("warehouse", "sound")
        stored = [pack.absolute() for pack in packs("warehouse")]
        for change in (flipped, lambda data: data[:-1], lambda data: data[::-1], None):
            for pack, sound in zip(stored, packs("sound"), strict=True):
                pack.unlink()
                if change:
                    pack.write_bytes(change(sound.read_bytes()))
            code = "CHECKSUM_MISMATCH" if change else "FILE_NOT_FOUND"
            self.refusal(code, lambda: dataset[100])
            error = self.refusal(code, lambda: list(DataLoader(dataset, num_workers=1)))
            self.assertIn(error.file, map(str, stored))
            self.assertIn("repair", error.hint or "")

    def test_files_that_were_stored_without_block_checksums_are_checked_too(self) -> None:
        shutil.copytree(ROOT / "golden" / "dataset-1" / "warehouse", "old")
        collator = Warehouse("old").collator("d@1")
        self.assertTrue(all(one.any() for one in collator.frames([0]).values()))
        for pack in packs("old"):
            rewrite(pack, flipped)
        self.refusal("CHECKSUM_MISMATCH", lambda: collator.frames([0]))
        self.refusal("CHECKSUM_MISMATCH", lambda: Warehouse("old").collator("d@2"))


class Relay(BaseHTTPRequestHandler):
    """Stands before the S3 server, notes the reads of packs, and meets them with `faults`."""

    protocol_version = "HTTP/1.1"
    target = ""
    region = ""
    faults: list[str] = []
    reads: list[str] = []

    def do_GET(self) -> None:
        fault = None
        if ".video" in self.path:
            self.reads.append(self.path)
            with contextlib.suppress(IndexError):
                fault = self.faults.pop()
        if self.region not in self.path + self.headers.get("Authorization", ""):
            self.send_response_only(301)
            self.send_header("x-amz-bucket-region", self.region)
            self.send_header("Content-Length", "0")
            return self.end_headers()
        with contextlib.closing(http.client.HTTPConnection(self.target)) as onward:
            onward.request(self.command, self.path, headers=dict(self.headers))
            reply = onward.getresponse()
            body = reply.read()
        self.close_connection = fault in ("drop", "cut")
        if fault == "drop":
            return
        self.send_response_only(503 if fault == "busy" else reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("transfer-encoding", "content-length", "x-amz-bucket-region"):
                self.send_header(name, value)
        self.send_header("x-amz-bucket-region", self.region)
        length = reply.headers.get("Content-Length", str(len(body)))
        self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write({"cut": body[:100], "flip": flipped(body)}.get(fault or "", body))

    do_HEAD = do_GET


class OnS3(Reading):
    def setUp(self) -> None:
        super().setUp()
        self.bucket, self.prefix = os.environ["REELHOUSE_TEST_BUCKET"], f"{self.folder.name} é+"
        self.client = botocore.session.Session().create_client("s3", "us-east-1")
        self.remote = Warehouse(f"s3://{self.bucket}/{self.prefix}")
        self.remote.import_(MONDAY, "d")
        self.dataset = self.remote.dataset("d", delta_timestamps=WINDOWS)

        Relay.target = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc
        Relay.region, Relay.faults, Relay.reads = "us-east-1", [], []
        server = ThreadingHTTPServer(("127.0.0.1", 0), Relay, bind_and_activate=False)
        server.request_queue_size = 128
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        address = f"http://127.0.0.1:{server.server_port}"
        self.set_environment(AWS_ENDPOINT_URL=address, AWS_ENDPOINT_URL_S3=address)
        self.blocks = self.folder / "cache" / "s3-blocks" / "blocks"

    def anew(self) -> Any:
        """The dataset as another process has it."""
        return pickle.loads(pickle.dumps(self.dataset))

    def stored_packs(self) -> Iterator[dict[str, str]]:
        listing = self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix)["Contents"]
        keys = [one["Key"] for one in listing if one["Key"].endswith(".video")]
        return ({"Bucket": self.bucket, "Key": key} for key in keys)

    def test_workers_share_one_cache_under_fork_and_spawn(self) -> None:
        self.dataset[0]
        self.assert_loads(self.dataset, num_workers=2, multiprocessing_context="fork")
        fetched = len(Relay.reads)
        self.assertTrue(0 < fetched < 2 * len(ROWS), "neighbouring ranges are joined")
        self.assert_loads(self.dataset, num_workers=1, multiprocessing_context="spawn")
        self.assertEqual(len(Relay.reads), fetched)
        secret = os.environ["AWS_SECRET_ACCESS_KEY"].encode()
        for file in Path(self.dataset.root).rglob("*.*"):
            self.assertNotIn(secret, file.read_bytes())

    def test_the_cache_is_bounded_and_never_trusted(self) -> None:
        for size in (2_000_000, 100_000):
            self.set_environment(REELHOUSE_S3_CACHE_GB=str(size / 1e9))
            self.assert_loads(self.anew())
            self.assertTrue(0 < self.blocks.stat().st_size <= size)
            rewrite(self.blocks, flipped)
            self.assert_loads(self.anew())

    def test_passing_failures_are_retried_and_lasting_ones_raise(self) -> None:
        self.set_environment(REELHOUSE_S3_CACHE_GB="0")
        Relay.faults = ["drop", "cut", "busy"] * 2
        state = random.getstate()
        self.assert_loads(self.anew())
        self.assertEqual((Relay.faults, random.getstate()), ([], state))
        self.set_environment(AWS_MAX_ATTEMPTS="2")
        lasting = {"drop": "NETWORK_FAILED", "busy": "S3_FAILED", "flip": "CHECKSUM_MISMATCH"}
        for fault, code in lasting.items():
            Relay.faults = [fault] * 100
            self.assertNotIn("Signature", str(self.refusal(code, lambda: self.anew()[0])))

    def test_credentials_that_expire_are_asked_for_again(self) -> None:
        keys = {name: os.environ[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")}
        self.set_environment(AWS_SECRET_ACCESS_KEY="wrong", REELHOUSE_S3_CACHE_GB="0")
        self.refusal("S3_CREDENTIALS_INVALID", lambda: self.anew()[0])

        def issue(secret: str) -> None:
            soon = np.datetime64("now") + np.timedelta64(60, "s")
            Path("keys.json").write_text(
                f'{{"Version": 1, "AccessKeyId": "{keys["ACCESS_KEY_ID"]}", '
                f'"SecretAccessKey": "{secret}", "Expiration": "{soon}Z"}}'
            )

        Path("config").write_text("[profile robot]\ncredential_process = cat keys.json\n")
        profile = {"AWS_CONFIG_FILE": "config", "AWS_PROFILE": "robot"}
        self.set_environment(AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="", **profile)
        dataset = self.anew()
        issue("withdrawn")
        self.refusal("S3_CREDENTIALS_INVALID", lambda: dataset[0])
        issue(keys["SECRET_ACCESS_KEY"])
        self.assert_loads(dataset)

    def test_a_bucket_in_another_region_soon_takes_one_request_for_a_range(self) -> None:
        self.set_environment(REELHOUSE_S3_CACHE_GB="0")
        Relay.region = "eu-west-1"
        self.dataset[0]
        Relay.reads.clear()
        self.assert_loads(self.dataset)
        self.assertEqual({"eu-west-1" in path for path in Relay.reads}, {True})

    def test_a_replaced_or_dropped_object_raises(self) -> None:
        for pack in self.stored_packs():
            self.client.put_object(**pack, Body=b"another video")
        self.refusal("CHECKSUM_MISMATCH", lambda: self.dataset[200])
        for pack in self.stored_packs():
            self.client.delete_object(**pack)
        self.refusal("FILE_NOT_FOUND", lambda: list(DataLoader(self.dataset, num_workers=1)))


if __name__ == "__main__":
    unittest.main()
