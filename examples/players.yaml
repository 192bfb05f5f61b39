description: Players who wait for each frame. All the tasks come from SimPy processes.
slot: 5 ms
slots: 1000
replications: 2
channel: {bandwidth: 10 MHz}
tasks:
  arrival_probability: 0
  types:
    frame: {size: 50 kbit, edge_cycles: 5e7, local: false, deadline: 500 ms}
edge: {cores: 2, frequency: 5 GHz}
processes: [{use: players.py:players, think: 50 ms}]
metrics: []
policies: [fastest]
sweep:
  devices.count: [4, 12, 24]
figures:
  - {x: devices.count, y: tasks}
  - {x: devices.count, y: latency_mean_s}
