"""Says which timestamps LeRobot 0.6.1 refuses in an MP4. Reads one `Job` from stdin."""

import json
import sys
from typing import TypedDict

from lerobot.datasets.video_utils import FrameTimestampError, decode_video_frames


class Job(TypedDict):
    path: str
    # Seconds from the start of the file.
    queries: list[float]


def is_refused(path: str, query: float, backend: str) -> bool:
    try:
        decode_video_frames(path, [query], 1e-4, backend)
    except FrameTimestampError:
        return True
    return False


if __name__ == "__main__":
    job: Job = json.load(sys.stdin)
    refused = {
        backend: [is_refused(job["path"], query, backend) for query in job["queries"]]
        for backend in ("torchcodec", "pyav")
    }
    print(json.dumps(refused))
