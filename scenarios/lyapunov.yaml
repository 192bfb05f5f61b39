description: >
  Energy against delay. The lower the price of a waiting task, the nearer drift-plus-penalty comes
  to the least energy that any policy could spend. Values that are not given are the paper's.
slots: 1200
warmup: 0.4 s                 # the longest queues fill in that time
replications: 2
devices: {count: 100}
channel: {gain_steps: null}
tasks: {deadline: 1 s}        # ours: so long that it never presses
policies:
  - {use: lyapunov, sweep: {price: [1 uJ, 300 nJ, 100 nJ, 30 nJ, 10 nJ]}}
metrics: [../examples/energy_bound.py:EnergyBound]
figures:
  - {x: latency_mean_s, y: energy_per_task_j, bound: energy_bound_j}
