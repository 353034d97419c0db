"""Times work in this process."""

import statistics
import time
from collections.abc import Callable


def median_ms(repeats: int, work: Callable[[], object]) -> dict[str, float]:
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return {"ms": 1000 * statistics.median(walls), "cpuMs": 1000 * statistics.median(cpus)}
