"""Gives the ranks of a distributed run one version, although a head may move while they start.

They meet in PyTorch's key-value store, where none waits for another.
"""

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch.distributed as dist
from torch.utils.data import get_worker_info

from ._failure import ReadError

_openings: Counter[str] = Counter()


def _meeting() -> tuple[Any, int] | None:
    """The store of this run and the number of its ranks, if there are several."""
    if not dist.is_available() or get_worker_info():
        return None
    ranks = int(os.environ.get("WORLD_SIZE") or 1)
    if ranks > 1 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        # That of torchrun is there before the process group is.
        host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        return dist.TCPStore(host, port), ranks  # type: ignore[attr-defined]
    if dist.is_initialized() and dist.get_world_size() > 1:
        return dist.distributed_c10d._get_default_store(), dist.get_world_size()
    return None


def _key(*parts: object) -> str:
    return f"reelhouse/{hashlib.sha256(repr(parts).encode()).hexdigest()}"


def other_version(version_id: str) -> ReadError:
    message = f"another rank has found {version_id}, which is not this one's version"
    hint = "name the version, and give every machine the same warehouse or a `pull` of it"
    return ReadError("REF_MOVES", message, hint)


def agreed_version(location: str, ref: str, resolve: Callable[[], str]) -> str | None:
    """The version id that the first rank to make this opening found; nothing for a lone process.

    The ref may move on between two openings, but not while a rank has yet to make the earlier one.
    """
    if (meeting := _meeting()) is None:
        return None
    store, ranks = meeting
    subject = _key(location, ref)
    turn = _openings[subject]
    now, before = f"{subject}/{turn}", f"{subject}/{turn - 1}"
    if not store.check([now]):
        is_held = turn > 0 and store.add(f"{before}/ranks", 0) < ranks
        store.compare_set(now, "", store.get(before).decode() if is_held else resolve())
    _openings[subject] += 1
    store.add(f"{now}/ranks", 1)
    return str(store.get(now), "ascii")


def check_launched_version(version_id: str) -> None:
    """`reelhouse train` resolves its ref on each machine, before any of them can meet another."""
    revision = f"--dataset.revision={version_id}"
    if not any(word.startswith(revision) for word in sys.argv) or not (meeting := _meeting()):
        return
    own = ("--dataset.root=", "--dataset.revision=")
    run = _key([word for word in sys.argv[1:] if not word.startswith(own)])
    first = meeting[0].compare_set(run, "", version_id).decode()
    if first != version_id:
        raise other_version(first)
