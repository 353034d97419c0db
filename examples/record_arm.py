"""Records the demo's two datasets with LeRobot 0.6.1, from a simulated arm that sorts blocks.

    python examples/record_arm.py FOLDER

writes FOLDER/monday and FOLDER/tuesday.
"""

import math
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from PIL import Image, ImageDraw

FPS = 15
FRONT, WRIST = "observation.images.front", "observation.images.wrist"
SIZES = {FRONT: (320, 240), WRIST: (160, 120)}
JOINTS = ["shoulder", "elbow", "wrist", "gripper"]
BLOCKS = {"red": "#e5533d", "blue": "#3d7be5"}
# Each day's episodes, as the block to move and whether the arm drops it on the way.
DAYS = {
    "monday": [("red", False), ("blue", False), ("red", True), ("blue", False)],
    "tuesday": [("blue", False), ("red", False)],
}

# The world is a plane, in centimetres, with y up from the table.
Point = tuple[float, float]
SHOULDER: Point = (0, 9)
UPPER_ARM, FOREARM, HAND, BLOCK = 19.0, 17.0, 8.0, 4.0
TRAY_X = 31.0
OPEN, SHUT = 7.0, BLOCK


@dataclass(frozen=True)
class Pose:
    """Where the point between the fingers is, and how far apart they are."""

    x: float
    y: float
    grip: float

    def towards(self, goal: "Pose", share: float) -> "Pose":
        def mix(start: float, end: float) -> float:
            return start + (end - start) * share

        return Pose(mix(self.x, goal.x), mix(self.y, goal.y), mix(self.grip, goal.grip))

    def links(self) -> tuple[Point, Point]:
        """The elbow and the wrist, with the hand pointing down."""
        dx, dy = self.x - SHOULDER[0], self.y + HAND - SHOULDER[1]
        reach = math.hypot(dx, dy)
        bend = math.acos((UPPER_ARM**2 + reach**2 - FOREARM**2) / (2 * UPPER_ARM * reach))
        angle = math.atan2(dy, dx) + bend
        elbow = (UPPER_ARM * math.cos(angle), SHOULDER[1] + UPPER_ARM * math.sin(angle))
        return elbow, (self.x, self.y + HAND)

    def joints(self) -> npt.NDArray[np.float32]:
        """Three angles in degrees, and the gripper's opening in percent."""
        (ex, ey), (wx, wy) = self.links()
        upper = math.degrees(math.atan2(ey - SHOULDER[1], ex - SHOULDER[0]))
        lower = math.degrees(math.atan2(wy - ey, wx - ex))
        return np.array([upper, lower - upper, -90 - lower, 100 * self.grip / OPEN], np.float32)


def commands(block_x: float, slips: bool, rng: random.Random) -> Iterator[Pose]:
    """What the operator asks of the arm: a pause, the job, and a pause."""
    home = Pose(11 + rng.uniform(-1, 1), 17 + rng.uniform(-1, 1), OPEN)
    above, low = Pose(block_x, 10, OPEN), Pose(block_x, BLOCK / 2, OPEN)
    release = Pose(TRAY_X - 8.5, 12, SHUT) if slips else Pose(TRAY_X, 6, SHUT)
    stops = [(home, 0.0), (home, 0.4), (above, 0.6), (low, 0.4), (replace(low, grip=SHUT), 0.4)]
    stops += [(Pose(block_x + 2, 12, SHUT), 0.5), (release, 0.7)]
    stops += [(replace(release, grip=OPEN), 0.4), (home, 0.8), (home, 0.4)]
    for (start, _), (goal, seconds) in pairwise(stops):
        steps = round(seconds * FPS * rng.uniform(0.85, 1.2))
        for step in range(1, steps + 1):
            yield start.towards(goal, (1 - math.cos(math.pi * step / steps)) / 2)


class Camera:
    """Draws `span` centimetres around `centre`, oversized, and scales down to smooth the edges."""

    def __init__(self, size: tuple[int, int], centre: Point, span: float) -> None:
        self.size, self.centre = size, centre
        self.image = Image.new("RGB", (size[0] * 4, size[1] * 4), "#e9edf2")
        self.pen = ImageDraw.Draw(self.image)
        self.scale = self.image.width / span

    def at(self, x: float, y: float) -> Point:
        across, up = (x - self.centre[0]) * self.scale, (y - self.centre[1]) * self.scale
        return self.image.width / 2 + across, self.image.height / 2 - up

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        """`x` is the middle of the box, and `y` its bottom."""
        corners = [self.at(x - width / 2, y + height), self.at(x + width / 2, y)]
        self.pen.rounded_rectangle(corners, min(0.4, width / 3, height / 3) * self.scale, fill)

    def disc(self, centre: Point, radius: float, fill: str) -> None:
        self.pen.circle(self.at(*centre), radius * self.scale, fill)

    def limb(self, start: Point, end: Point, width: float, fill: str) -> None:
        self.pen.line([self.at(*start), self.at(*end)], fill, round(width * self.scale))

    def shoot(self, arm: Pose, blocks: dict[str, Point]) -> npt.NDArray[np.uint8]:
        self.box(15, -30, 200, 30, "#c9a273")
        self.box(15, -1, 200, 1, "#a9825a")
        self.box(TRAY_X, 0, 9, 3, "#8fcdb4")
        for colour, (x, y) in blocks.items():
            self.box(x, y - BLOCK / 2, BLOCK, BLOCK, BLOCKS[colour])
        self.box(TRAY_X, 0, 9.6, 1.8, "#2f9c73")

        elbow, wrist = arm.links()
        self.box(0, 0, 4.5, SHOULDER[1], "#4a5361")
        self.box(0, 0, 10, 2, "#2b313b")
        self.limb(SHOULDER, elbow, 3.6, "#f5a524")
        self.limb(elbow, wrist, 3, "#f7b955")
        self.limb(wrist, (arm.x, arm.y + 4), 2.2, "#4a5361")
        self.box(arm.x, arm.y + 3.2, OPEN + 2.4, 1.4, "#2b313b")
        for side in (-1, 1):
            self.box(arm.x + side * (arm.grip + 0.9) / 2, arm.y - 1.4, 0.9, 5, "#2b313b")
        for joint, radius in ((SHOULDER, 2.8), (elbow, 2.3), (wrist, 1.9)):
            self.disc(joint, radius, "#2b313b")
            self.disc(joint, radius / 2.6, "#aab3c0")
        return np.asarray(self.image.resize(self.size, Image.Resampling.LANCZOS))


def episode(colour: str, slips: bool, rng: random.Random) -> Iterator[dict[str, Any]]:
    places = [10 + rng.uniform(-1, 0.5), 17.5 + rng.uniform(-0.5, 0.5)]
    blocks = {name: (x, BLOCK / 2) for name, x in zip(BLOCKS, places, strict=True)}
    arm: Pose | None = None
    fall = 0.0
    for command in commands(blocks[colour][0], slips, rng):
        # The motors lag behind the operator.
        arm = arm.towards(command, 0.75) if arm else command
        x, y = blocks[colour]
        held = arm.grip < SHUT + 0.3
        fall = 0 if held else fall + 1.5
        blocks[colour] = (arm.x, arm.y) if held else (x, max(BLOCK / 2, y - fall))
        yield {
            "task": f"Put the {colour} block in the tray",
            "action": command.joints(),
            "observation.state": arm.joints() + np.float32(rng.gauss(0, 0.05)),
            FRONT: Camera(SIZES[FRONT], (15, 15), 56).shoot(arm, blocks),
            WRIST: Camera(SIZES[WRIST], (arm.x, arm.y), 20).shoot(arm, blocks),
        }


def record(folder: Path, day: str) -> None:
    features: dict[str, Any] = {
        key: {"dtype": "float32", "shape": (len(JOINTS),), "names": JOINTS}
        for key in ("action", "observation.state")
    }
    for key, (width, height) in SIZES.items():
        names = ["height", "width", "channels"]
        features[key] = {"dtype": "video", "shape": (height, width, 3), "names": names}
    dataset = LeRobotDataset.create(
        f"local/{day}",
        FPS,
        features,
        root=folder / day,
        robot_type="simulated_arm",
        rgb_encoder=RGBEncoderConfig(vcodec="libsvtav1", g=2, crf=35),
    )
    rng = random.Random(day)
    for colour, slips in DAYS[day]:
        for frame in episode(colour, slips, rng):
            dataset.add_frame(frame)
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()


if __name__ == "__main__":
    for name in DAYS:
        record(Path(sys.argv[1]), name)
