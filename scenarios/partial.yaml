description: >
  Splitting a task between the CPU and the radio rescues some that neither could finish alone.
  Values that are not given are the paper's.
slots: 2000
replications: 3
channel: {gain_steps: null}
policies: [greedy, partial]
metrics: []
sweep:
  channel.mean_gain: {from: -130 dB, to: -90 dB, step: 10 dB}   # ours, down from the paper's
figures:
  - {x: channel.mean_gain, y: drop_rate}
  - {x: channel.mean_gain, y: cost_per_task_j}
  - {x: channel.mean_gain, y: offload_share}
