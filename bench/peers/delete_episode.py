"""Deletes one episode with LeRobot: delete_episode.py SOURCE TARGET EPISODE."""

import sys

from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset

if __name__ == "__main__":
    source, target, episode = sys.argv[1:]
    dataset = LeRobotDataset("local/source", root=source)
    delete_episodes(dataset, [int(episode)], output_dir=target, repo_id="local/target")
