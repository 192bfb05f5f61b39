"""What regrouping each minute costs beside fixed groups, and how that grows with the city."""

import time
import warnings

from targets import finish, held

import mecsim


def seconds(devices, policy, minutes):
    """The CPU time of commuters at one density, each with a task in 20 s."""
    side = round((devices / 10) ** 0.5)
    settings = {
        "slot": "100 ms",
        "slots": 600 * minutes,
        "replications": 1,
        "area": {"width": 150 * side, "height": 150 * side},
        "nodes": {"grid": [side, side]},
        "handover": {"step": "1 s"},
        "devices": {
            "count": devices,
            "mobility": {"use": "commute", "start": "8 h", "centres": devices // 50},
        },
        "channel": {"reference_gain": "-30 dB"},
        "tasks": {
            "types": {name: {"local": False} for name in ("map", "photo")},
            "size": "100 kbit",
            "deadline": "10 s",
            "arrival_rate": 0.05,
        },
        "policies": [policy],
        "metrics": [],
    }
    start = time.process_time()
    assert mecsim.run(settings).runs["offload_rate"][0] > 0.5
    return time.process_time() - start


def main():
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    for fixed in ({"use": "unison"}, {"use": "metronome", "period": "2 s"}):
        moving = fixed | {"regroup": "60 s"}
        for policy in (fixed, moving):
            seconds(200, policy, 2)
        kept = seconds(2000, fixed, 10) / seconds(2000, moving, 10)
        growth = seconds(20_000, moving, 3) / seconds(2000, moving, 3)
        print(
            f"{fixed['use']}, 2,000 commuters:",
            f"regroup keeps {kept:.2f} × the rate of fixed groups {held(kept, 1 / 3)}",
            f"ten times the devices: {growth:.1f} × the time {held(growth, at_most=20)}",
            sep="\n    ",
            flush=True,
        )


if __name__ == "__main__":
    main()
    finish()
