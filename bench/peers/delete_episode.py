"""Deletes one episode with LeRobot: delete_episode.py SOURCE TARGET EPISODE SECONDS.

Prints "unfinished" and exits if that takes more than SECONDS.
"""

import os
import sys
import threading

from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def give_up() -> None:
    print("unfinished", flush=True)
    os._exit(0)


if __name__ == "__main__":
    source, target, episode, seconds = sys.argv[1:]
    limit = threading.Timer(float(seconds), give_up)
    limit.daemon = True
    limit.start()
    dataset = LeRobotDataset("local/source", root=source)
    delete_episodes(dataset, [int(episode)], output_dir=target, repo_id="local/target")
