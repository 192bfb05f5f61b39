"""What every defence does about variants, whose bits would show each device's channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError, suggestion
from mecsim.inputs.schema.keys import Name
from mecsim.inputs.schema.tasks import PlainType
from mecsim.inputs.schema.variants import names_of
from mecsim.model.jit.arrays import Records
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline

_DEVICES, _DEADLINES, _GAINS = 24, 6, 16  # how many of each stand for all


@dataclass(kw_only=True)
class Defence(Policy):
    """Gives all the uploads of a type, real or fake, the shape of one variant.

    Another one padded to that shape would take as much sending, so every task goes as this one.
    """

    variant: Name | None = None  # its name or number; by default, that of least expected cost

    def check_scenario(self, outline: Outline) -> None:
        plain = [task for task in outline.types.values() if isinstance(task, PlainType)]
        if self.variant is not None and len(plain) == len(outline.types):  # workloads come later
            self._given([names_of([v.name for v in task.variants or ()]) for task in plain])

    def fixed_variants(self, context: Context) -> Sequence[int]:
        given = self._given([[cost.name for cost in own if cost.name] for own in context.variants])
        alike = context.first_alike_type()
        best = {first: _least_costly(context, first) for first in set(alike)}
        return [
            best[first] if own is None else own for first, own in zip(alike, given, strict=True)
        ]

    def _given(self, names: Sequence[Sequence[str]]) -> list[int | None]:
        """By type, the number of the variant that the option names, if the type has it."""
        if self.variant is None:
            return [None] * len(names)
        keys = [
            {str(n): n for n in range(len(own))} | {v: n for n, v in enumerate(own)}
            for own in names
        ]
        given = [own.get(str(self.variant)) for own in keys]
        if all(number is None for number in given):
            known = [name for own in names for name in own]
            hint = suggestion(str(self.variant), known) if known else "Remove this option"
            raise InputError(f"no type has the variant '{self.variant}'. {hint}")
        return given


def _least_costly(context: Context, task_type: int) -> int:
    """Over all the devices alike, so that it does not depend on who has which tasks."""
    variants = context.variants[task_type]
    if len(variants) == 1:
        return 0
    by_strength = np.argsort(context.max_power * context.mean_gain, kind="stable")
    deadlines = _spread(context.deadlines[task_type], _DEADLINES)
    totals = np.zeros((2, len(variants)))
    for device in _spread(by_strength, _DEVICES):
        gains = context.gain_at(device, (np.arange(_GAINS) + 0.5) / _GAINS)
        dropping = context.drop_cost[device, task_type]
        staying = context.price_local(device, task_type, deadlines).clip(max=dropping)[:, None]
        for number, cost in enumerate(variants):
            leaving = context.price_offload(device, task_type, deadlines, gains, variant=number)
            leaving += context.quality_weight * (1 - cost.quality)
            # The second sum decides where no variant is ever worth uploading.
            totals[:, number] += leaving.clip(max=staying).sum(), leaving.clip(max=dropping).sum()
    return int(np.lexsort(totals[::-1])[0])


def _spread(values: Records, count: int) -> Records:
    count = min(count, len(values))
    return values.take(((np.arange(count) + 0.5) / count * len(values)).astype(int))
