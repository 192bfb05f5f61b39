"""Modems that run, but probably not as they were meant to."""

from collections.abc import Iterator

from mecsim.engine.world import World


def doubtful_modems(world: World) -> Iterator[str]:
    devices, error = world.scenario.devices, world.scenario.origin.error
    fitted = zip(world.classes.items(), *map(world.by_class, ("modem", "battery")), strict=True)
    for (name, members), modem, battery in fitted:
        if modem is None:
            continue
        at = ("devices", "classes", name, "modem") if members.modem else ("devices", "modem")
        if members.modem and devices.modem and not modem.preset:
            pairs = devices.modem.values._asdict().items()
            if lost := [key for key, value in pairs if value and getattr(modem, key, 0) is None]:
                doubt = f"this replaces devices.modem whole, which leaves {', '.join(lost)} at 0"
                yield str(error(at, f"{doubt}. Give those here too, or a preset"))
        waking = modem.values.waking_energy
        for key in ("capacity", "max_draw") if battery else ():
            if (getattr(battery, key) or waking) < waking:
                doubt = f"a waking takes {waking:.3g} J at once, and the battery's {key} is less"
                yield str(error(at, f"{doubt}, so nothing can be uploaded"))
