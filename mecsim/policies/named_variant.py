"""The option `variant`, which holds a policy to one way of uploading."""

from collections.abc import Sequence

from mecsim.errors import InputError, suggestion
from mecsim.inputs.schema.keys import Name
from mecsim.inputs.schema.tasks import PlainType, WorkloadType
from mecsim.inputs.schema.variants import names_of
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline


class NamedVariant(Policy):
    """Fixes a variant, by its name or number, for each type that has it."""

    variant: Name | None = None

    def __init__(self, *, variant: Name | None = None) -> None:
        if variant is not None:
            self.variant = variant

    def check_scenario(self, outline: Outline) -> None:
        plain = [task for task in outline.types.values() if isinstance(task, PlainType)]
        names = [names_of([own.name for own in task.variants or ()]) for task in plain]
        has_workloads = any(isinstance(task, WorkloadType) for task in outline.types.values())
        if self.variant is None or has_workloads:  # whose variants come later
            return
        if any(names):
            self._numbers(names)
        else:
            outline.warn(f"variant: {self.variant} does nothing, since no type has variants.")

    def fixed_variants(self, context: Context) -> Sequence[int | None] | None:
        if self.variant is None:
            return None
        return self._numbers([[c.name for c in own if c.name] for own in context.variants])

    def _numbers(self, names: Sequence[Sequence[str]]) -> list[int | None]:
        wanted, numbers = str(self.variant), []
        for own in names:
            by_key = {
                key: n for keys in (range(len(own)), own) for n, key in enumerate(map(str, keys))
            }
            numbers.append(by_key.get(wanted))
        if numbers.count(None) == len(numbers):
            hint = suggestion(wanted, [name for own in names for name in own])
            raise InputError(f"no type has the variant '{wanted}'. {hint}")
        return numbers
