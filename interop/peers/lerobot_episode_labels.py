"""Loads folders whose episodes table has labels, and runs LeRobot's edit tools on them.

Reads a JSON `Request` from stdin. It replies with the labels of each episode of `labelled` as
LeRobot has them, the keys of a training row, and the episodes that each tool's result has.
"""

import json
import sys
from pathlib import Path
from typing import TypedDict

from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets, split_dataset
from lerobot.datasets.lerobot_dataset import LeRobotDataset


class Request(TypedDict):
    labelled: str
    plain: str
    names: list[str]
    output: str


def main() -> None:
    request: Request = json.load(sys.stdin)
    labelled = LeRobotDataset("local/labelled", root=request["labelled"])
    plain = LeRobotDataset("local/plain", root=request["plain"])
    output = Path(request["output"])
    results = {
        "deleted": delete_episodes(labelled, [0], output / "deleted", "local/deleted"),
        "first": merge_datasets([labelled, plain], "local/first", output / "first"),
        "last": merge_datasets([plain, labelled], "local/last", output / "last"),
        **split_dataset(labelled, {"a": [0, 2], "b": [1]}, output / "split"),
    }
    reply = {
        "labels": [
            {name: row[name] for name in request["names"]} for row in labelled.meta.episodes
        ],
        "keys": sorted(labelled[0]),
        "episodes": {name: len(result.meta.episodes) for name, result in results.items()},
    }
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
