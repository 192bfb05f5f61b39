"""The one table reader, which serves every command."""

from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.numerals import parse_number
from mecsim.inputs.tables.reader import read_table
from mecsim.inputs.tables.table import MISSING, NO_CATEGORY, Table

__all__ = ["MISSING", "NO_CATEGORY", "Table", "folded", "parse_number", "read_table"]
