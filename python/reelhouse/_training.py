"""The ways from a version to a policy."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from . import results as r
from ._arguments import Names, StrPath, each
from ._base import Commands
from ._errors import ReelhouseError

if TYPE_CHECKING:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    from ._warehouse import Warehouse
    from .frames import FrameCollator


class TrainingCommands(Commands):
    def dataset(self, ref: str, *, without: Names = (), **options: Any) -> LeRobotDataset:
        """The version as a `LeRobotDataset` that reads the warehouse in place.

        It takes that class's options, such as `delta_timestamps`, `episodes`, `image_transforms`
        and `return_uint8`, and `without` leaves features out. The ref is resolved once, also for
        the ranks of a distributed run, and `revision` is the version's id. It needs LeRobot 0.7.1
        or later; give an older one a `checkout`.
        """
        from .lerobot import open_dataset

        return open_dataset(cast("Warehouse", self), ref, without=each(without), **options)

    def collator(self, ref: str, **options: Any) -> FrameCollator:
        """Decodes the version's frames, for a loader of your own. See `reelhouse.frames`.

        It takes `cameras`, `key`, `without` and `decoders`.
        """
        from .frames import FrameCollator

        return FrameCollator(cast("Warehouse", self), ref, **options)

    def checkout(self, ref: str, *, format: r.Format = "v3.0", without: Names = ()) -> Path:
        """A cached, read-only LeRobot folder of the version."""
        return Path(self._run("checkout", ref, format=format, without=each(without))["folder"])

    def prepare(self, ref: str, *, without: Names = ()) -> Path:
        """The cached folder by which LeRobot reads the version in place, as `dataset` makes it."""
        return Path(self._run("prepare", ref, without=each(without))["folder"])

    def train(
        self,
        ref: str,
        arguments: Sequence[StrPath] = (),
        *,
        without: Names = (),
        launcher: str | Sequence[str] | None = None,
        print: bool = False,
    ) -> r.Training:
        """Runs `lerobot-train` on the version. With `print`, only returns its `command`."""
        words = launcher if launcher is None or isinstance(launcher, str) else shlex.join(launcher)
        given = shlex.split(arguments) if isinstance(arguments, str) else arguments
        options = {"without": each(without), "launcher": words, "print": True}
        training = r.Training(self._run("train", ref, *given, **options))
        if not print and (status := _wait_for(training.command)) != 0:
            message = f"lerobot-train ended with status {status}"
            raise ReelhouseError("TRAINING_FAILED", message, "its own output says why")
        return training


def _wait_for(command: list[str]) -> int:
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        hint = "check its name, and activate the environment that has it"
        raise ReelhouseError("PROGRAM_MISSING", f"{command[0]} cannot be started", hint) from error
    with child:
        try:
            return child.wait()
        except BaseException:
            # A notebook may interrupt only this process. Unlike a kill, this ends the ranks too.
            child.terminate()
            child.wait()
            raise
