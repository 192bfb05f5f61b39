"""The section `tasks.profiles`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mecsim.inputs.datasets.frames import TableFile
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import ColumnNames, key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.schema.validation import Problem, Section


class LogColumns(Section):
    user: str | None = key(None, "The column of users, if it is not called `user`.")
    task: str | None = key(None, "A log's column of task types, if it is not called `task`.")
    count: str | None = key(None, "A log's column of counts, if it is not called `count`.")


class Profiles(TableSection):
    dirichlet: Annotated[units.Positive, Field(ge=1e-3)] | None = key(
        None,
        "The parameter of the Dirichlet distribution from which profiles are drawn in each "
        "replication. A smaller one makes devices differ more. It is 1 unless `file` is set.",
    )
    file: TableFile | None = key(None, "A log or a matrix of real usage. It sets the types.")  # type: ignore[assignment]
    columns: LogColumns = key({}, "The file's own column names.")
    ignore: ColumnNames = key([], "A matrix's columns that are not task types.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and self.dirichlet:
            raise Problem("profiles are either drawn or read. Remove this or file", "dirichlet")
        return self
