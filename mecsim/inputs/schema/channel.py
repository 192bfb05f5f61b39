"""The `channel` section of a scenario."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from mecsim.inputs.datasets.uplink_file import UplinkTrace
from mecsim.inputs.schema import units
from mecsim.inputs.schema.city import Chosen, Height
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Problem, Section

_RATIO = units.Dimension("a ratio", "", "3 or 5 dB", {}, {"dB": 1})
_SPREAD = units.Dimension("a spread", "", "8 dB", {"dB": Decimal(1)})  # which is kept in dB
Snr = Annotated[float, Field(gt=0), _RATIO]


class Shadowing(Section):
    sigma: Annotated[float, Field(ge=0, le=100), _SPREAD] = key(
        8, "The standard deviation of the shadowing, in dB. With 0 there is none."
    )
    distance: units.Metres = key("50 m", "The distance over which its correlation falls to 1/e.")


class Channel(Section):
    mean_gain: units.Gain = key("-90 dB", "The mean power gain to each access point.")
    gain_steps: Annotated[units.Count, Field(le=10**9)] | None = key(
        1000,
        "Each gain is rounded to a multiple of the mean gain divided by this number. With `null` "
        "there is no rounding.",
    )
    bandwidth: units.Hertz = key("1 MHz", "The bandwidth, W.")
    noise_density: units.NoiseDensity = key(
        "1e-19 W/Hz", "The power spectral density of the noise, N₀."
    )
    access_points: Annotated[units.Count, Field(le=10_000)] = key(
        1, "The number of access points. They fade independently, and a device uses the best."
    )
    reference_gain: units.Gain = key("-40 dB", "The mean gain at 1 m, for devices with a distance.")
    path_loss_exponent: Annotated[units.Positive, Field(le=10)] = key(
        4, "The mean gain is divided by the distance raised to this power."
    )
    propagation: Chosen | None = key(
        None,
        "How the mean gain depends on place: `power_law` (the default), 3GPP's urban models `uma` "
        "and `umi`, or your own.",
    )
    node_height: Height | None = key(
        None,
        "The height of a node's antenna. By default 0, or 25 m under `uma` and 10 m under `umi`.",
    )
    shadowing: Shadowing | None = key(
        None,
        "A random loss that stays the same at each place, as from buildings. It replaces the "
        "propagation model's own shadowing.",
    )
    downlink_power: units.PositiveWatts = key("1 W", "The access point's transmit power.")
    sharing: Literal["none", "equal", "active"] = key(
        "none",
        "`equal` divides a node's band among its devices, and `active` among those that send in "
        "a slot. With `none`, each has all of it.",
    )
    fading: Literal["rayleigh", "rician", "none"] = key(
        "rayleigh", "How the gain varies at random about its mean: `rayleigh`, `rician` or `none`."
    )
    rician_k: Annotated[float, Field(ge=0, le=1e4), _RATIO] = key(
        3, "K: the direct path's power over the scattered power, with `rician`."
    )
    correlation: Annotated[float, Field(ge=0, le=1), units.NUMBER] = key(
        0, "The correlation ρ between the complex gains of neighbouring slots."
    )
    trace: UplinkTrace | None = key(None, "A measured uplink, in place of fading and distance.")
    efficiency: Annotated[units.Share, Field(gt=0)] = key(
        1, "The share of the Shannon capacity that a link reaches."
    )
    min_snr: Snr | None = key(None, "The signal-to-noise ratio below which no upload gets through.")
    max_snr: Snr | None = key(
        None, "The signal-to-noise ratio above which more power makes an upload no faster."
    )
    interference: bool = key(False, "Whether uploads in other cells interfere at each node.")
    interference_margin: Annotated[
        float, Field(ge=1), units.GAIN, BeforeValidator(lambda value: 1 if value == 0 else value)
    ] = key(
        "0 dB",
        "The factor by which the noise is raised in the energy estimates that policies see, to "
        "allow for interference.",
    )
    interference_reach: Annotated[units.Count, Field(le=1000)] = key(
        12, "How many other nodes hear each sender: those with the highest mean gain from it."
    )

    @property
    def law(self) -> str:
        """The propagation's name, in lower case."""
        use = self.propagation.use if self.propagation else "power_law"
        return str(getattr(use, "__name__", use)).lower()

    @property
    def has_shadowing(self) -> bool:
        """Any propagation but the power law is taken to have some of its own."""
        return self.shadowing.sigma > 0 if self.shadowing else self.law != "power_law"

    @model_validator(mode="after")
    def _ratios_in_order(self) -> Self:
        if self.min_snr and self.max_snr and self.min_snr > self.max_snr:
            raise Problem("this is above max_snr. A bare number is a ratio, not dB", "min_snr")
        return self

    @model_validator(mode="after")
    def _one_band(self) -> Self:
        if self.interference and self.sharing == "none":
            problem = "all cells use one band, which their devices must share"
            raise Problem(f"{problem}. Set channel.sharing to equal or active", "interference")
        return self
