"""The trial table, its readers and its checks."""

from foreplan.data.description import describe
from foreplan.data.reading import read, study_from_table
from foreplan.data.study import LeftOut, Study
from foreplan.data.tables.design import read_design
from foreplan.data.tables.written import read_written, write_table

__all__ = ["LeftOut", "Study", "describe", "read", "read_design", "read_written", "study_from_table", "write_table"]
