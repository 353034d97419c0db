"""LeRobot's recorder, driven over a pipe: one JSON `Request` a line, each answered by a line.

The process forks for each session, so that a test can kill a recorder and start the next without
importing torch again. A new operation is one more method of `Session`.
"""

import importlib
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, TextIO

from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot_edit_tools import Job, edit
from lerobot_labels import Label, draw
from lerobot_record import CAMERAS, HEIGHT, TASKS, WIDTH, features, values

Request = dict[str, Any]


class Session:
    """Each public method is an operation, whose arguments are the request's other keys."""

    dataset: LeRobotDataset
    draw: Callable[..., Any] = staticmethod(draw)

    def start(
        self,
        folder: str,
        resume: bool = False,
        codec: str = "libsvtav1",
        gop: int = 2,
        **options: object,
    ) -> None:
        """`options` are those of `LeRobotDataset.create` or `resume`."""
        options |= {"root": folder, "rgb_encoder": RGBEncoderConfig(vcodec=codec, g=gop)}
        if resume:
            self.dataset = LeRobotDataset.resume("local/test", **options)
        else:
            self.dataset = LeRobotDataset.create(
                "local/test", fps=30, features=features(False), robot_type="test_arm", **options
            )

    def paint_with(self, tools: str) -> None:
        """Takes its frames from the `painted.py` in this folder, so that it can judge them."""
        sys.path.append(tools)
        paint = importlib.import_module("painted").paint
        self.draw = lambda label, *_: paint(*label)

    def film(self, take: int, length: int) -> None:
        for step in range(length):
            row = values(take, step, False) | {"task": TASKS[take % len(TASKS)]}
            for camera, key in enumerate(CAMERAS):
                row[key] = self.draw(Label(take, step, camera), HEIGHT, WIDTH)
            self.dataset.add_frame(row)

    def save(self) -> None:
        self.dataset.save_episode(parallel_encoding=False)

    def discard(self) -> None:
        self.dataset.clear_episode_buffer()

    def finish(self) -> None:
        self.dataset.finalize()

    def edit(self, job: Job) -> None:
        edit(job)

    def kill(self, videos: int | None = None) -> None:
        """Dies at once, or in a save, when the rows and this many cameras' videos are written."""
        if videos is not None:
            writer: Any = self.dataset.writer
            save_video: Callable[..., Any] = writer._save_episode_video
            left = iter(range(videos))

            def save_or_die(*args: object, **options: object) -> object:
                return self.kill() if next(left, None) is None else save_video(*args, **options)

            writer._save_episode_video = save_or_die
            writer._meta.save_episode = lambda *_: self.kill()
            self.save()
        os.kill(os.getpid(), signal.SIGKILL)


def serve(replies: TextIO) -> None:
    session = Session()
    # Unbuffered, so that a killed session takes none of the next one's requests with it.
    for line in open(0, "rb", buffering=0, closefd=False):  # noqa: SIM115
        request: Request = json.loads(line)
        result = getattr(session, request.pop("op"))(**request)
        print(json.dumps(result), file=replies, flush=True)


def main() -> None:
    # Encoders print to standard output.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    while child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != -signal.SIGKILL:
            sys.exit(code)
        print("null", file=replies, flush=True)
    serve(replies)


if __name__ == "__main__":
    main()
