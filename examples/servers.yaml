description: One core serves short and long jobs in turn, in batches, and by processor sharing.
slot: 2 ms
slots: 5000
replications: 2
devices: {count: 20}
channel: {bandwidth: 20 MHz}
tasks:
  arrival_rate: 8
  size: 20 kbit
  deadline: 500 ms
  profiles: {dirichlet: 1000}
  types:
    word: {edge_cycles: 1e7, local: false, weight: 4}
    photo: {edge_cycles: 2e8, local: false}
edge: {cores: 1, frequency: 10 GHz, idle_power: 20 W, core_power: 60 W}
metrics: []
policies: [fastest]
sweep:
  server: [null, servers.py:Batching, servers.py:Sharing]
figures:
  - {x: server, y: latency_mean_s}
  - {x: server, y: edge_energy_per_task_j}
