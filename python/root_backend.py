"""Builds this folder when pip is given the whole repository, as in a git URL."""

import os

from hatchling.build import *  # noqa: F403

os.chdir(os.path.dirname(os.path.abspath(__file__)))
