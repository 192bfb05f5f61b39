description: >
  LODCO against its paper's three baselines (Mao, Zhang and Letaief, IEEE JSAC 2016, arXiv
  1605.05488). Each value is that paper's unless it is marked as ours.
slot: 2 ms
slots: 900                    # ours: many devices for a short time, in place of one for long
warmup: 1.2 s
replications: 1

devices:
  count: 100
  max_frequency: 1.5 GHz
  # Ours: the paper starts empty. This is near the level that LODCO settles at, so the warm-up is
  # short. Lengthen it for a scarcer harvest or fewer tasks, where levels settle more slowly.
  battery: {capacity: 18 mJ, initial: 16 mJ, max_draw: 2 mJ}
  harvest: {law: uniform, power: 12 mW}
channel: {gain_steps: null}
tasks: {deadline: 2 ms, size: 1000 bit, cycles_per_bit: 737.5}

policies:
  - {use: lodco, min_energy: 0.02 mJ, drop_penalty: 2 ms}
  - {use: fastest, label: only local, only: local}
  - {use: fastest, label: only offload, only: offload}
  - {use: fastest, label: either}
metrics: [../examples/execution_cost.py:ExecutionCost]

one_at_a_time: true           # about the paper's setting, which comes first. The rest are ours
sweep:
  policies.lodco.v: [1.6e-4, 1e-6, 5e-6, 3e-5]
  tasks.arrival_probability: [0.6, 0.45, 0.9]
  devices.harvest.power: [12 mW, 9 mW, 18 mW]
  devices.distance: [50 m, 20 m, 80 m]
figures:
  - x: policies.lodco.v
    y: execution_cost_s
    where: {tasks.arrival_probability: 0.6, devices.harvest.power: 12 mW, devices.distance: 50 m}
  - x: tasks.arrival_probability
    y: execution_cost_s
    where: {policies.lodco.v: 1.6e-4, devices.harvest.power: 12 mW, devices.distance: 50 m}
  - x: devices.harvest.power
    y: execution_cost_s
    where: {policies.lodco.v: 1.6e-4, tasks.arrival_probability: 0.6, devices.distance: 50 m}
  - x: devices.distance
    y: execution_cost_s
    where: {policies.lodco.v: 1.6e-4, tasks.arrival_probability: 0.6, devices.harvest.power: 12 mW}
