"""What the sections of a scenario that name a table have in common."""

from typing import Literal

from mecsim.inputs.datasets.frames import TableFile, TableSource
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import (
    ColumnNames,
    decimal_key,
    encoding_key,
    key,
    names_key,
    skip_footer_key,
    skip_key,
)
from mecsim.inputs.schema.validation import Section
from mecsim.inputs.tables import Table, read_table
from mecsim.inputs.tables.layout import Expected


class TableSection(Section):
    file: TableFile = key(..., "The table. In Python it can be a DataFrame.")
    names: ColumnNames | None = names_key()
    encoding: str | None = encoding_key()
    decimal: Literal[".", ","] | None = decimal_key()
    skip: units.Whole | None = skip_key()
    skip_footer: units.Whole | None = skip_footer_key()
    ignore: ColumnNames = key([], "Columns to leave out, which would be taken for something else.")

    def read(self, source: TableSource, expect: Expected) -> Table:
        """Read the table from where `file` was found."""
        table = read_table(
            source,
            names=self.names,
            expect=expect,
            encoding=self.encoding,
            decimal=self.decimal,
            skip=self.skip or 0,
            skip_footer=self.skip_footer or 0,
        )
        return table.without(set(map(table.require, self.ignore)))
