"""The section `tasks.profiles`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mecsim.inputs.datasets.frames import TableFile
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
from mecsim.inputs.schema.validation import Problem, Section


class LogColumns(Section):
    user: str | None = key(None, "The column of users, if it is not called `user`.")
    task: str | None = key(None, "A log's column of task types, if it is not called `task`.")
    count: str | None = key(None, "A log's column of counts, if it is not called `count`.")


class Profiles(Section):
    dirichlet: Annotated[units.Positive, Field(ge=1e-3)] | None = key(
        None, "Draw profiles from this Dirichlet law in each replication. 1 unless `file` is set."
    )
    file: TableFile | None = key(None, "A log or a matrix of real usage. It sets the types.")
    columns: LogColumns = key({}, "The file's own column names.")
    names: ColumnNames | None = names_key()
    ignore: ColumnNames = key([], "A matrix's columns that are not task types.")
    encoding: str | None = encoding_key()
    decimal: Literal[".", ","] | None = decimal_key()
    skip: units.Whole | None = skip_key()
    skip_footer: units.Whole | None = skip_footer_key()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and self.dirichlet:
            raise Problem("profiles are either drawn or read. Remove this or file", "dirichlet")
        return self
