description: >-
  What anonymity costs as k grows, on synthetic traffic that comes in bursts. Tasks are too heavy
  for a device, and can wait for 20 slots.
slots: 6000
replications: 3
devices: {count: 40}
tasks:
  cycles_per_bit: 100000
  deadline: 20 ms
  arrival_probability: 0.05
  repeat_probability: 0.27    # as in the msnbc.com log
policies: [greedy, pcosa, cover, unison, metronome]
sweep: {privacy.k: [2, 5, 10]}
figures:
  - {x: privacy.k, y: energy_per_task_j}
  - {x: privacy.k, y: miss_rate}
  - {x: privacy.k, y: reid_strongest}
