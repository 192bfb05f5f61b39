"""The section of a device's modem, and the measured one that it can be filled from."""

from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Problem, Section


class ModemValues(NamedTuple):
    promotion: float = 0
    promotion_power: float = 0
    bit_energy: float = 0
    tail: float = 0
    tail_power: float = 0
    circuit_power: float = 0  # unless the device has its own

    @property
    def waking_energy(self) -> float:
        """Of a promotion and a whole tail."""
        return self.promotion * self.promotion_power + self.tail * self.tail_power


# As in `lte.conf` of AT&T's ARO tool, close to Huang et al. (MobiSys 2012).
PRESETS = {"lte-2012": ModemValues(0.26, 1.21, 438.39e-9, 10.12, 1.06, 1.2)}


class Modem(Section):
    preset: Literal["lte-2012"] | None = key(
        None,
        "A measured modem, `lte-2012`. It fills the keys that are not given, which are otherwise "
        "0, and gives `circuit_power` a default.",
    )
    promotion: units.Seconds | None = key(None, "How long a sleeping radio takes to wake.")
    promotion_power: units.Watts | None = key(None, "The power that it draws during that time.")
    bit_energy: units.Joules | None = key(
        None, "The energy for each bit sent, besides the transmit power and `circuit_power`."
    )
    tail: units.Seconds | None = key(None, "How long the radio stays awake after it last sent.")
    tail_power: units.Watts | None = key(None, "The power that it draws during that time.")

    @model_validator(mode="before")
    @classmethod
    def _name_as_preset(cls, values: object) -> object:
        return {"preset": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(value is None for _, value in self):
            raise Problem("give preset: lte-2012, or values such as tail and tail_power")
        return self

    @property
    def values(self) -> ModemValues:
        given = {name: value for name, value in self if name != "preset" and value is not None}
        return PRESETS.get(self.preset or "", ModemValues())._replace(**given)
