description: >-
  Split inference: a phone runs the first layers of a network, uploads their output, and the node
  runs the rest. Each photo takes the cut of least cost on its own channel, so the further the
  phones are from the node, the more they compute. The sizes follow AlexNet's layers, at a byte for
  each value and four multiply-adds in a cycle. The thumbnail's figures are made up.
slot: 150 ms
slots: 1000
replications: 3
devices: {count: 20, distance: 100 m}
channel: {bandwidth: 5 MHz, gain_steps: null}
edge: {cores: 8, frequency: 20 GHz, queue_margin: 15 ms}
tasks:
  deadline: 150 ms
  arrival_probability: 0.5
  quality_weight: 200 mJ    # so the thumbnail's loss of a tenth costs as much as 20 mJ
  types:
    photo:
      size: 1204 kbit
      cycles_per_bit: 148   # 178 million cycles for the whole network
      divisible: false
      download_size: 1 kbit
      variants:             # what a variant leaves out is the type's own
        - {name: image}
        - {name: pool1, size: 373 kbit, prepare_cycles: 18e6, edge_cycles: 160e6}
        - {name: pool2, size: 260 kbit, prepare_cycles: 74e6, edge_cycles: 104e6}
        - {name: pool5, size: 74 kbit, prepare_cycles: 164e6, edge_cycles: 14e6}
        - {name: thumbnail, size: 30 kbit, prepare_cycles: 3e6, quality: 0.9}
policies:
  - local                   # never uploads
  - greedy                  # the least energy, of computing and of the variant of least cost
  - weighted                # also counts the lost quality against uploading at all
metrics: []
sweep:
  devices.distance: [25 m, 50 m, 75 m, 100 m, 150 m]
figures:
  - {x: devices.distance, y: cost_per_task_j}
  - {x: devices.distance, y: energy_per_task_j}
  - {x: devices.distance, y: quality_mean}
