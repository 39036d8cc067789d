"""The trial table, its readers and its checks."""

from foreplan.data.study import LeftOut, Study

__all__ = ["LeftOut", "Study"]
