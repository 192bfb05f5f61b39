# Face recognition as a graph of six steps, on eight phones that share a node with two cores.
# The cycles and bits are made up, but are of the size that such applications have.
# Near the node it pays to upload the frame. Further away, only the faces are worth sending,
# and `offload`, which can only send the frame, drops every task and so spends nothing.
slot: 1 ms
slots: 30000
replications: 3
devices:
  count: 8
  max_frequency: 2 GHz
  max_power: 0.2 W
  circuit_power: 0.5 W
  receive_power: 0.3 W
channel: {bandwidth: 2 MHz}
edge: {cores: 2, frequency: 10 GHz, queue_margin: 5 ms}
tasks:
  arrival_rate: 0.5
  types:
    faces:
      deadline: 500 ms
      graph:
        grab:     {cycles: 1e7, pinned: true}
        detect:   {cycles: 1.5e8, after: {grab: 800 kbit}}
        identify: {cycles: 4e8, after: {detect: 60 kbit}}
        mood:     {cycles: 2e8, after: {detect: 60 kbit}}
        caption:  {cycles: 2e7, after: {identify: 1 kbit, mood: 1 kbit}}
        show:     {cycles: 1e7, after: {caption: 2 kbit}, pinned: true}
policies: [local, offload, heft, greedy]
metrics: []
sweep:
  devices.distance: [25 m, 50 m, 100 m, 150 m, 200 m]
figures:
  - {x: devices.distance, y: energy_per_task_j}
  - {x: devices.distance, y: latency_mean_s}
  - {x: devices.distance, y: miss_rate}
