"""The options that the commands for diagnosis and projection share."""

from typing import Annotated

from typer import Option

NamesFlag = Annotated[
    list[str] | None, Option(metavar="A,B", help="The columns of a table that has no header.")
]
IgnoreFlag = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
EncodingFlag = Annotated[str | None, Option(help="A table's text encoding, if it is not UTF-8.")]
DecimalFlag = Annotated[
    str | None, Option(metavar=".|,", help="A table's decimal mark, if ambiguous.")
]
SkipFlag = Annotated[int, Option(min=0, metavar="N", help="Lines of notes above a table.")]
SkipFooterFlag = Annotated[int, Option(min=0, metavar="N", help="Lines of notes below a table.")]
OverwriteFlag = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
