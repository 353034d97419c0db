"""A version's frames as PyTorch tensors, read in place. It needs PyTorch and PyAV, not LeRobot."""

from ._collator import FrameCollator

__all__ = ["FrameCollator"]
