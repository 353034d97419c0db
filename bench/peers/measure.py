"""Runs a command, then prints a last line of JSON with its wall time, CPU time and peak memory.

Node cannot ask for a child's resource usage. The clock runs here, to leave out Python's start.
"""

import json
import os
import sys
import time


def main() -> int:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    sample = {
        "ms": 1000 * (time.perf_counter() - start),
        "cpuMs": 1000 * (usage.ru_utime + usage.ru_stime),
        "memory": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }
    print("\n" + json.dumps(sample), end="")
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main())
