"""Writes to a local stand-in for the Hub with huggingface_hub, and loads from it with LeRobot."""

import importlib
import json
import os
import sys
from types import ModuleType
from typing import TypedDict


class Request(TypedDict):
    env: dict[str, str]
    # A repository to make, and one to load by its name.
    write: str
    load: str


def write(hub: ModuleType, repo: str) -> list[int]:
    """Makes the calls that a publish makes. Returns the statuses of those that must be refused."""
    api = hub.HfApi()
    place = {"repo_id": repo, "repo_type": "dataset"}
    api.create_repo(**place, private=True)
    start = api.dataset_info(repo, revision="main").sha
    files = {"a.txt": b"text", "small.bin": b"\0small", "large.bin": bytes(range(256)) * 40}
    additions = [hub.CommitOperationAdd(path, content) for path, content in files.items()]
    first = api.create_commit(**place, operations=additions, commit_message="Add")
    api.create_tag(**place, tag="v3.0")

    def delete(parent: str) -> None:
        operations = [hub.CommitOperationDelete("a.txt")]
        api.create_commit(**place, operations=operations, commit_message="-", parent_commit=parent)

    delete(first.oid)
    statuses = []
    errors = importlib.import_module("huggingface_hub.errors")
    for refused in (
        lambda: api.create_repo(**place),
        lambda: api.create_tag(**place, tag="v3.0"),
        lambda: delete(start),
        lambda: api.delete_tag(**place, tag="v3.0", token="hf_reader"),
    ):
        try:
            refused()
        except errors.HfHubHTTPError as error:
            statuses.append(error.response.status_code)
    api.delete_tag(**place, tag="v3.0")
    api.create_tag(**place, tag="v3.0")
    return statuses


def main() -> None:
    request: Request = json.load(sys.stdin)
    # Both libraries read their settings when they are imported.
    os.environ.update(request["env"], HF_HUB_OFFLINE="0", HF_HUB_DISABLE_TELEMETRY="1")
    os.environ["HF_HUB_DISABLE_XET"] = "1"
    hub = importlib.import_module("huggingface_hub")
    if request["env"]["HF_ENDPOINT"] != hub.HfApi().endpoint:
        sys.exit("huggingface_hub did not take the local endpoint")
    statuses = write(hub, request["write"])
    datasets = importlib.import_module("lerobot.datasets.lerobot_dataset")
    dataset = datasets.LeRobotDataset(request["load"])
    takes = [int(dataset[row]["observation.state"][0]) for row in range(len(dataset))]
    reply = {
        "statuses": statuses,
        "root": str(dataset.root),
        "takes": list(dict.fromkeys(takes)),
        "card": hub.DatasetCard.load(request["load"]).data.to_dict(),
    }
    print(f"\n{json.dumps(reply)}")


if __name__ == "__main__":
    main()
