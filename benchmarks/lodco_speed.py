"""`lodco` on 100 devices, against a plain SimPy model of it in the same process.

The model has a process for each device, and follows the paper's propositions: a closed form for
the frequency, and SciPy's root finder for the power, only where a root is needed. Both run the
paper's setting. Rounds alternate, and the best round of each counts.
"""

import math
import random
import time

import simpy
from scipy.optimize import brentq
from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim

DEVICES, ROUNDS, TARGET = 100, 5, 10
SLOT, BITS, CYCLES, KAPPA, F_MAX, P_MAX = 2e-3, 1000, 737_500, 1e-28, 1.5e9, 1.0
BAND, NOISE, MEAN_GAIN, ARRIVAL, HARVEST = 1e6, 1e-13, 1e-4 / 50**4, 0.6, 12e-3
V, E_MIN, E_MAX, THETA, START = 1.6e-4, 2e-5, 2e-3, 18e-3, 17e-3


def computing(weight):
    """The energy and the delay at the best frequency."""
    slowest = max(math.sqrt(E_MIN / (KAPPA * CYCLES)), CYCLES / SLOT)
    fastest = min(math.sqrt(E_MAX / (KAPPA * CYCLES)), F_MAX)
    frequency = (V / (2 * weight * KAPPA)) ** (1 / 3) if weight > 0 else fastest
    frequency = min(max(frequency, slowest), fastest)
    return KAPPA * CYCLES * frequency**2, CYCLES / frequency


def sending(weight, snr):
    """The same at the best power, or None if there is none."""

    def delay(power):
        return BITS / (BAND * math.log2(1 + snr * power))

    def slope(power):
        return weight * math.log1p(snr * power) - (V + weight * power) / (1 / snr + power)

    lowest = (2 ** (BITS / (BAND * SLOT)) - 1) / snr
    if lowest > P_MAX:
        return None
    power = P_MAX
    if slope(P_MAX) > 0 and weight > 0:
        power = lowest if slope(lowest) >= 0 else brentq(slope, lowest, P_MAX)
    if power * delay(power) < E_MIN:
        if P_MAX * delay(P_MAX) < E_MIN:
            return None
        power = brentq(lambda p: p * delay(p) - E_MIN, power, P_MAX)
    return power * delay(power), delay(power)  # a slot at P_MAX is within E_MAX


def plain(slots):
    env, rng, total = simpy.Environment(), random.Random(1), [0.0]

    def device():
        level = START
        for _ in range(slots):
            if rng.random() < ARRIVAL:
                weight, snr = THETA - level, rng.expovariate(1) * MEAN_GAIN / NOISE
                options = filter(None, [(0, SLOT), computing(weight), sending(weight, snr)])
                energy, delay = min(options, key=lambda o: weight * o[0] + V * o[1])
                level -= energy
                total[0] += delay
            level = min(level + rng.uniform(0, 2 * HARVEST * SLOT), THETA)
            yield env.timeout(SLOT)

    for _ in range(DEVICES):
        env.process(device())
    env.run()
    return total[0] / (DEVICES * slots)


def engine(slots):
    battery = {"capacity": THETA, "initial": START, "max_draw": E_MAX}
    devices = {"count": DEVICES, "max_frequency": F_MAX, "distance": 50, "battery": battery}
    scenario = {
        "slot": SLOT,
        "slots": slots,
        "replications": 1,
        "devices": devices | {"harvest": {"power": HARVEST}},
        "channel": {"gain_steps": None},
        "tasks": {"deadline": SLOT, "arrival_probability": ARRIVAL, "cycles_per_bit": 737.5},
        "policies": ["lodco"],
        "metrics": [],
    }
    row = mecsim.run(scenario).runs.iloc[0]
    delay = row.latency_mean_s * (1 - row.miss_rate) + SLOT * row.miss_rate
    return delay * row.tasks / (DEVICES * slots)


def main():
    rates, costs = {plain: 0.0, engine: 0.0}, {}
    for _ in range(ROUNDS):
        for model, slots in ((plain, 1000), (engine, 5000)):
            start = time.process_time()
            costs[model] = model(slots)
            rates[model] = max(rates[model], DEVICES * slots / (time.process_time() - start))
    for model, rate in rates.items():
        cost = f"execution cost {costs[model] * 1e3:.4f} ms"
        print(f"{model.__name__:8}{rate / 1e3:8.0f} k device-slots/s, {cost}")
    speed, cost = rates[engine] / rates[plain], costs[engine] / costs[plain]
    print(f"{speed:.1f} × the speed {held(speed, TARGET)}")
    print(f"{cost:.3f} × the cost {held(cost, 0.97, 1.03)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
