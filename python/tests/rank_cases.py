"""The ranks of one run read one version. It needs LeRobot: reader_cases.py takes these in."""

import multiprocessing
import os
import socket
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection

import torch.distributed as dist
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from reelhouse import ReelhouseError
from scratch import MONDAY, TUESDAY, InScratch


class Ranks(InScratch):
    def setUp(self) -> None:
        super().setUp()
        self.first = self.warehouse.import_(MONDAY, "d").version_id

    def start(self, work: Callable[[], object], enter: Callable[[], object]) -> Connection:
        """A process that does the work whenever it is asked, and answers with the result."""

        def serve() -> None:
            enter()
            while theirs.recv():
                try:
                    theirs.send(work())
                except Exception as error:
                    theirs.send(error.code if isinstance(error, ReelhouseError) else repr(error))

        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=serve)
        process.start()
        theirs.close()
        self.addCleanup(process.join)
        self.addCleanup(process.kill)
        return ours

    def ask(self, rank: Connection) -> object:
        rank.send(True)
        return rank.recv()

    def serve_as_torchrun(self) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        host, port = listener.getsockname()
        self.store = dist.TCPStore(host, port, is_master=True, master_listen_fd=listener.detach())  # type: ignore[attr-defined]
        place = {"MASTER_ADDR": host, "MASTER_PORT": str(port)}
        self.set_environment(TORCHELASTIC_USE_AGENT_STORE="True", WORLD_SIZE="2", **place)

    def test_a_head_moves_for_all_ranks_or_for_none(self) -> None:
        def join(rank: int) -> Callable[[], None]:
            meeting = f"file://{self.folder}/store"
            return lambda: dist.init_process_group("gloo", meeting, world_size=2, rank=rank)

        self.set_environment(GLOO_SOCKET_IFNAME="lo" if sys.platform == "linux" else "lo0")
        a, b = (self.start(lambda: self.warehouse.dataset("d").revision, join(n)) for n in (0, 1))
        self.assertEqual(self.ask(a), self.first)
        second = self.warehouse.append(TUESDAY, "d").version_id
        self.assertEqual([self.ask(rank) for rank in (a, b, b)], [self.first] * 3)
        self.assertEqual([self.ask(rank) for rank in (b, a)], [second] * 2)

    def test_ranks_agree_before_they_form_a_group(self) -> None:
        self.serve_as_torchrun()
        a, b = (
            self.start(lambda: self.warehouse.collator("d").version_id, os.getpid) for _ in "ab"
        )
        self.assertEqual(self.ask(a), self.first)
        self.warehouse.append(TUESDAY, "d")
        self.assertEqual(self.ask(b), self.first)

        self.ask(a)
        self.warehouse.remove("d", force=True)
        self.warehouse.import_(MONDAY, "d")
        self.assertEqual(self.ask(b), "REF_MOVES")

    def test_machines_that_train_found_other_heads_on_are_stopped(self) -> None:
        first = self.warehouse.dataset("d")
        self.warehouse.append(TUESDAY, "d")
        second = self.warehouse.dataset("d")
        self.serve_as_torchrun()

        def machine(found: LeRobotDataset) -> object:
            words = [f"--dataset.root={found.root}", f"--dataset.revision={found.revision}"]
            rank = self.start(
                lambda: len(LeRobotDataset("a/b", found.root)), lambda: sys.argv.extend(words)
            )
            return self.ask(rank)

        self.assertEqual(list(map(machine, (first, first, second))), [281, 281, "REF_MOVES"])
