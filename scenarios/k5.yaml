# Six policies, with the parameters of Zhao et al. (2021). Every key is in docs/keys.md.
name: k5                      # results go to results/k5
seed: 1                       # the root of every random draw
slot: 1 ms                    # a device gets at most one task in a slot
slots: 20000                  # the length of a run
replications: 5               # independent runs, which give the intervals

devices:
  count: 50                   # ours: the paper's number is not in our copy
  max_frequency: 2 GHz        # f_max
  capacitance: 1e-28          # κ: a cycle at frequency f costs κ·f² joules
  max_power: 1 W              # p_max

channel:
  mean_gain: -90 dB           # the gain is exponential, drawn anew in each slot
  gain_steps: 1000            # rounded to a thousandth of its mean; null for no rounding
  bandwidth: 1 MHz            # W, for each device
  noise_density: 1e-19 W/Hz   # N₀
  access_points: 1            # a device uses its best one

tasks:
  types: 10                   # or a mapping: name -> what differs from the lines below
  size: 1 kbit                # b, the upload
  cycles_per_bit: 1000        # β, the work
  deadline: {min: 0.01 ms, max: 1 ms, step: 0.01 ms}  # equally likely; or one value
  arrival_probability: 1      # the chance of a task in a slot
  drop_cost: 4 mJ             # E₀, charged for a missed task apart from energy
  profiles: {dirichlet: 1}    # each device's mix of types; or {file: usage.csv}

privacy:
  k: 5                        # no observer should name more than 1 device in k
  tolerance: 0.01             # θ: how far PCOSA lets a share exceed its group's
  protect_above: 0.05         # θ_p: PCOSA protects a type from this share up

policies: [local, greedy, baseline, pcosa, cover, unison]  # all meet the same tasks and channels
