"""Keys that take either of two shapes."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag

from mecsim.inputs.schema.validation import BRANCH


def one_of(is_first: Any, first: Any, second: Any) -> Any:
    """A union that validates against one branch only, so that there is one error to report."""
    return Annotated[
        Annotated[first, Tag(f"{BRANCH}1")] | Annotated[second, Tag(f"{BRANCH}2")],
        Discriminator(lambda value: BRANCH + ("1" if is_first(value) else "2")),
    ]
