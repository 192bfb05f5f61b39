description: >
  One band for all senders. Greedy prices the whole band and gets a part, while the central
  scheduler chooses who sends, and on how much. Values that are not given are the paper's.
slots: 500
replications: 3
channel: {sharing: active}
tasks:
  arrival_probability: 0.5    # ours
  deadline: {min: 0.3 ms, max: 1 ms}   # ours: long enough for the node's part
edge:                         # ours: 60 tasks in a slot
  cores: 6
  frequency: 10 GHz
  queue_margin: 0.1 ms
policies: [local, greedy, joint]
metrics: []
sweep:
  devices.count: [5, 10, 20, 40, 80]
figures:
  - {x: devices.count, y: cost_per_task_j}
  - {x: devices.count, y: miss_rate}
