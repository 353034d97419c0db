"""Versioned storage for LeRobot datasets. Start with `Warehouse`."""

from ._errors import ReelhouseError, ReelhouseWarning
from ._program import VERSION
from ._warehouse import Warehouse

__version__ = VERSION
__all__ = ["ReelhouseError", "ReelhouseWarning", "Warehouse"]
