description: >
  Phones in one small cell, with tasks that wait. The values are plausible, not measured: each says
  where it comes from, and "paper" is the one in docs/model.md.
slot: 50 ms                   # ours: about how long a fade lasts at walking speed and 2 GHz
slots: 2400                   # two minutes
warmup: 5 s
replications: 3

devices:
  count: 30                   # ours
  max_frequency: 2 GHz        # paper
  capacitance: 1e-28          # paper: 0.8 W at full speed
  max_power: 23 dBm           # an LTE handset's limit (power class 3)
  circuit_power: 0.1 W        # ours: half of that
  distance: {min: 20 m, max: 150 m}   # ours

channel:
  bandwidth: 9 MHz            # the 50 resource blocks of a 10 MHz LTE carrier
  sharing: active             # as a scheduler shares them
  noise_density: -167 dBm/Hz  # thermal noise at 290 K, and a noise figure of 7 dB (ours)
  reference_gain: -38.5 dB    # free space at 1 m and 2 GHz
  path_loss_exponent: 3.5     # ours: a town

tasks:
  arrival_rate: 0.2           # ours: one every five seconds
  types:                      # all ours
    # 3 to 12 s of speech at 32 kbit/s, at the paper's 1000 cycles a bit.
    speech: {size: {min: 0.1 Mbit, max: 0.4 Mbit}, deadline: {min: 0.2 s, max: 0.6 s}, weight: 3}
    # A compressed frame, for recognising objects.
    frame: {size: {min: 0.4 Mbit, max: 1.5 Mbit}, deadline: {min: 0.5 s, max: 1 s}, weight: 2}
    # A photograph, for a lighter filter.
    photo: {size: {min: 2 Mbit, max: 5 Mbit}, cycles_per_bit: 300, deadline: {min: 1 s, max: 2 s}}
  latency_weight: 50 mW       # ours: a second's wait is worth 50 mJ

edge:
  cores: 4                    # ours: a small server
  frequency: 10 GHz           # ours: a core does the work of five phones
  queue_margin: 50 ms         # ours: about one job's service

policies: [local, greedy, fastest, opportunistic, weighted]
metrics: []                   # no observers
