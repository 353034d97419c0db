"""Asks LeRobot and huggingface_hub about the datasets of a local stand-in for the Hub."""

import importlib
import json
import os
import sys
from typing import TypedDict


class Request(TypedDict):
    env: dict[str, str]
    versioned: list[str]
    listed: str
    refused: list[tuple[str, str, str]]


def main() -> None:
    request: Request = json.load(sys.stdin)
    # Both libraries read their settings when they are imported.
    os.environ.update(request["env"], HF_HUB_OFFLINE="0", HF_HUB_DISABLE_TELEMETRY="1")
    hub = importlib.import_module("huggingface_hub")
    lerobot = importlib.import_module("lerobot.datasets.utils")
    if request["env"]["HF_ENDPOINT"] != hub.constants.ENDPOINT:
        sys.exit("huggingface_hub did not take the local endpoint")

    def refusal(repo: str, revision: str, token: str) -> str | None:
        try:
            hub.dataset_info(repo, revision=revision, token=token or False)
            hub.auth_check(repo, repo_type="dataset", token=token or False)
        except hub.errors.HfHubHTTPError as error:
            return type(error).__name__
        return None

    entries = hub.list_repo_tree(request["listed"], repo_type="dataset", recursive=True)
    reply = {
        "commits": [
            hub.dataset_info(repo, revision=lerobot.get_safe_version(repo, "v3.0")).sha
            for repo in request["versioned"]
        ],
        "files": [
            [entry.path, entry.size, entry.lfs and entry.lfs.sha256]
            for entry in entries
            if isinstance(entry, hub.hf_api.RepoFile)
        ],
        "refusals": [refusal(*case) for case in request["refused"]],
    }
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
