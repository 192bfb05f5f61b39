"""What the sections of a scenario that name a table have in common."""

from typing import Literal

from mecsim.inputs.datasets.frames import TableFile, TableSource
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import ColumnNames, key
from mecsim.inputs.schema.validation import Section
from mecsim.inputs.tables import Table, read_table
from mecsim.inputs.tables.layout import Expected


class TableSection(Section):
    file: TableFile = key(..., "The table. In Python it can be a DataFrame.")
    names: ColumnNames | None = key(None, "All the columns, in order, if the file has no header.")
    encoding: str | None = key(None, "The file's encoding, such as `gbk`, if it is not Unicode.")
    decimal: Literal[".", ","] | None = key(
        None, "The decimal mark, `.` or `,`, where the file is ambiguous."
    )
    skip: units.Whole | None = key(None, "How many lines of notes stand above the table.")
    skip_footer: units.Whole | None = key(None, "How many lines of notes stand below it.")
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
