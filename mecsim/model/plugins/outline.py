"""What a plug-in is shown before any run, so that it can refuse a scenario or warn of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mecsim.errors import InputError
from mecsim.inputs.schema.privacy import Privacy
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.tasks import TaskType


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline:
    """One point of an experiment, with the sizes that its files give it."""

    scenario: Scenario
    privacy: Privacy  # with the policy's own values
    device_count: int
    types: Mapping[str, TaskType]
    longest_deadline: float  # in seconds, but for those that workloads will set
    warn: Callable[[str], None]
    has_homes: bool = False  # whether any device has one
    comes_and_goes: bool = False  # whether any can be absent
    task_count: float = 0  # expected in the run, at the rates that it starts with

    @property
    def tasks_wait(self) -> bool:
        """Whether a task can outlive its slot."""
        return self.longest_deadline > self.scenario.slot * (1 + 1e-9)

    def require_groups(self) -> None:
        """Refuse a scenario that has too few devices for one group."""
        if (k := self.privacy.k) > self.device_count:
            raise TooFewDevices(
                f"k = {k} is above the number of devices ({self.device_count}). "
                "Lower k or add devices"
            )


class Checked:
    """Any plug-in may look at each point of an experiment before the first run."""

    def check_scenario(self, outline: Outline) -> None:
        """Raise `InputError` to refuse the scenario, or call `outline.warn`."""


class TooFewDevices(InputError):
    """Blames k, wherever it was set, and not the plug-in that needs the groups."""
