"""Builds pypaimon's keyframe block for each MP4 in a JSON list of paths: hex, or null."""

import json
import sys
from pathlib import Path

from pypaimon.table.row.video_keyframe_index import VideoKeyframeIndex


def block_of(path: Path) -> str | None:
    with path.open("rb") as file:
        try:
            return str(VideoKeyframeIndex.inspect(file, path.stat().st_size).serialize().hex())
        except ValueError:
            return None


if __name__ == "__main__":
    print(json.dumps([block_of(Path(path)) for path in json.load(sys.stdin)]))
