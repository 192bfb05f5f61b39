"""Tasks that wait, written plainly: a SimPy process for each queue, with no NumPy and no mecsim.

SimPy's time is in slots. Everything else is in SI.
"""

import math
from dataclasses import dataclass, field

EPS = 1e-9


@dataclass
class Task:
    born: int
    deadline: float = math.inf  # in slots, like `answered`
    energy: float = 0.0
    answered: float = 0.0
    late: bool = False


@dataclass(eq=False)
class Job:
    task: Task
    left: float
    release: float
    target: float
    due: float
    done: object  # called with whether it finished
    type: int = -1
    aired: bool = False


class Queue:
    """Earliest deadline first. `run_at(pace)` gives the speed and the joules in a slot."""

    def __init__(self, env, run_at, worked=None):
        self.env, self.run_at, self.worked = env, run_at, worked
        self.jobs, self.plan, self.wake = [], None, env.event()
        env.process(self.serve())

    def add(self, job):
        self.catch_up()
        self.jobs.append(job)
        self.jobs.sort(key=lambda other: (round(other.due, 9), other.release))
        if not self.wake.triggered:
            self.wake.succeed()

    def catch_up(self):
        now = self.env.now
        if self.plan:
            (job, since, speed, power), self.plan = self.plan, None
            work = speed * (now - since)
            job.left -= work
            job.task.energy += power * (now - since)
            if self.worked and now - since > EPS:
                self.worked(job, int(since + EPS), now - since, work)
            if job.left <= EPS * speed:
                self.jobs.remove(job)
                job.done(True)
        while self.jobs and self.jobs[0].due <= now + EPS:
            self.jobs.pop(0).done(False)

    def serve(self):
        env = self.env
        while True:
            self.catch_up()
            self.wake, now = env.event(), env.now
            if not self.jobs:
                yield self.wake
                continue
            until = min(math.floor(now + EPS) + 1, self.jobs[0].due)
            work, pace, first = 0.0, 0.0, None
            for job in self.jobs:
                if job.release > now + EPS:
                    until = min(until, job.release)
                    continue
                first, work = first or job, work + job.left
                pace = max(pace, work / (job.target - now) if job.target > now + EPS else math.inf)
            speed, power = self.run_at(pace) if first else (0, 0)
            if speed:
                self.plan = first, now, speed, power
                until = min(until, now + first.left / speed)
            yield env.timeout(until - now) | self.wake


@dataclass
class Device:
    """`gain(slot)` is the channel, and `setting(name, slot)` a decision or NaN."""

    env: object
    p: dict
    gain: object
    node: object
    setting: object = lambda name, slot: math.nan
    air: dict = field(default_factory=dict)  # slot -> [type, length, bits, first]

    def __post_init__(self):
        self.cpu = Queue(self.env, self.cpu_at)
        self.radio = Queue(self.env, self.radio_at, self.sent)

    def rate(self, power, gain):
        return self.p["bandwidth"] * math.log2(1 + power * gain / self.p["noise"])

    def power(self, rate, gain):
        return (2 ** min(rate / self.p["bandwidth"], 1000) - 1) * self.p["noise"] / gain

    def cpu_at(self, pace):
        p, wanted = self.p, self.setting("frequency", int(self.env.now + EPS))
        wanted = min(pace / p["slot"] if math.isnan(wanted) else wanted, p["max_frequency"])
        f = next((level for level in p["levels"] if level * (1 + EPS) >= wanted > 0), wanted)
        return f * p["slot"], p["capacitance"] * f**3 * p["slot"]

    def radio_at(self, pace):
        p, slot = self.p, int(self.env.now + EPS)
        gain, power, cap = (
            self.gain(slot),
            self.setting("power", slot),
            self.setting("max_rate", slot),
        )
        rate = pace / p["slot"] if math.isnan(power) else self.rate(power, gain)
        rate = min(rate, self.rate(p["max_power"], gain), math.inf if math.isnan(cap) else cap)
        return rate * p["slot"], (self.power(rate, gain) + p["circuit_power"]) * p["slot"]

    def sent(self, job, slot, slots, bits):
        air = self.air.setdefault(slot, [job.type, 0.0, 0.0, False])
        air[1:] = air[1] + slots * self.p["slot"], air[2] + bits, air[3] or not job.aired
        job.aired = True

    def compute(self, task, cycles, target, due, done=None):
        """Refuse what would make it, or a job after it, need more than f_max."""

        def finished(well):
            task.late |= not well
            task.answered = max(task.answered, self.env.now)

        job = Job(task, cycles, self.env.now, target, due, done or finished)
        self.cpu.add(job)
        work, fastest = 0.0, self.p["max_frequency"] * self.p["slot"] * (1 + EPS)
        for position, other in enumerate(self.cpu.jobs):
            work += other.left
            if work > fastest * (other.due - self.env.now) and job in self.cpu.jobs[: position + 1]:
                self.cpu.jobs.remove(job)
                job.done(False)
                return

    def upload(self, task, kind, bits, times, downloading, at_node, preparation=None, timed=False):
        """`times` are (release, target, due), and `preparation` is (cycles, target, due)."""
        empty = []

        def uploaded(well):
            task.late |= not well
            if well:
                task.energy += self.p["receive_power"] * downloading
                self.node(task, at_node, downloading / self.p["slot"], bool(empty))

        def prepared(well):
            if not well:
                task.late = True
                empty.append(True)
            elif not timed:
                job.release = max(job.release, self.env.now)
                self.radio.add(job)

        job = Job(task, bits, *times, uploaded, kind)
        if timed or not preparation:
            self.radio.add(job)
        if preparation:
            self.compute(task, *preparation, prepared)
