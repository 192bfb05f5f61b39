description: >-
  Split inference: a phone runs the first layers of a network and uploads their output, and the node
  runs the rest. Each photo takes the cut of least cost on its own channel, so the further the
  phones are from the node, the more they compute. The sizes follow AlexNet's layers, at a byte for
  each value and four multiply-adds in a cycle. The thumbnail's figures are made up.
slot: 150 ms
slots: 1000
replications: 3
devices: {count: 20, distance: 50 m, frequency_levels: [2 GHz]}   # a cycle takes 0.4 nJ
channel: {bandwidth: 20 MHz, gain_steps: null}
edge: {cores: 8, frequency: 20 GHz, queue_margin: 15 ms}
tasks:
  deadline: 150 ms
  arrival_probability: 0.5
  drop_cost: 1 J
  quality_weight: 800 mJ    # so losing a tenth of the quality costs as much as 80 mJ
  types:
    photo:
      size: 1204 kbit
      cycles_per_bit: 148   # 178 million cycles for the whole network
      local: false          # only the node holds the last layers, which have most of the weights
      download_size: 1 kbit
      variants:             # what a variant leaves out is the type's own
        - {name: image}
        - {name: pool1, size: 373 kbit, prepare_cycles: 18e6, edge_cycles: 160e6}
        - {name: pool5, size: 74 kbit, prepare_cycles: 164e6, edge_cycles: 14e6}
        - {name: thumbnail, size: 20 kbit, prepare_cycles: 3e6, quality: 0.9}
policies:
  - {use: greedy, label: adaptive}
  - {use: greedy, label: image only, variant: image}
  - {use: greedy, label: pool1 only, variant: pool1}
  - {use: greedy, label: pool5 only, variant: pool5}
  - {use: greedy, label: thumbnail only, variant: thumbnail}
metrics: []
sweep:
  devices.distance: [20 m, 40 m, 60 m, 90 m, 130 m]
figures:
  - {x: devices.distance, y: cost_per_task_j}
  - {x: devices.distance, y: miss_rate}
  - {x: devices.distance, y: quality_mean, where: {policy: adaptive}}
