"""Finds Node. The package's build uses this file too, so it imports nothing of the package."""

import functools
import re
import shutil
import subprocess

OLDEST = (20, 19)
HINT = "run `conda install -c conda-forge nodejs`, or get Node from https://nodejs.org"


class NodeMissing(Exception):
    """No Node of a fitting version is on PATH."""


@functools.cache
def _version_of(node: str) -> str:
    try:
        done = subprocess.run([node, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace").strip()


def find_node() -> str:
    """The path of Node."""
    need = f"Reelhouse needs Node {OLDEST[0]}.{OLDEST[1]} or later"
    node = shutil.which("node")
    if node is None:
        raise NodeMissing(f"{need}, and there is no `node` on PATH")
    version = re.match(r"v(\d+)\.(\d+)\S*", _version_of(node))
    if version is None:
        raise NodeMissing(f"{need}, and {node} does not run")
    if (int(version[1]), int(version[2])) < OLDEST:
        raise NodeMissing(f"{need}, and {node} is {version[0]}")
    return node
