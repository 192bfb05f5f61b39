"""Players who wait for each frame before they ask for the next one: a closed loop."""

from mecsim import Seconds


def players(run, think: Seconds = 0.05):
    """Starts a player on every device."""
    yield run.env.all_of([run.env.process(player(run, d, think)) for d in range(run.device_count)])


def player(run, device, think):
    """A slow answer delays the next frame, so a busy node is sent fewer tasks."""
    while True:
        yield run.env.timeout(run.rng.geometric(1 / run.slots(think)))
        yield run.submit(device, "frame")
