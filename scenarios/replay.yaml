description: >
  An hour's synthetic log of twelve users, played as it happened and then faster, until its bursts
  overlap. examples/make_replay.py writes the log.
slot: 50 ms                   # this and the radio's values are those of phones.yaml
replications: 3

devices: {max_power: 23 dBm, circuit_power: 0.1 W, distance: {min: 20 m, max: 150 m}}
channel:
  bandwidth: 9 MHz
  sharing: active
  noise_density: -167 dBm/Hz
  reference_gain: -38.5 dB
  path_loss_exponent: 3.5
tasks:
  replay: {file: replay.csv}  # it sets the devices, types, sizes, deadlines and length
  cycles_per_bit: 1000        # the paper's

policies: [local, greedy, weighted]
metrics: []
sweep:
  tasks.replay.speed: [1, 4, 16, 64]
figures:
  - {x: tasks.replay.speed, y: energy_per_task_j}
  - {x: tasks.replay.speed, y: miss_rate}
