description: >
  A synthetic city. Waypoint motion crowds the middle cells, and node 5 fails for five seconds.
  The more that a routing knows of the queues, the fewer tasks are late.
slot: 5 ms
slots: 4000
replications: 3

area: {width: 600 m, height: 600 m}
nodes: {grid: [4, 4]}              # numbered row by row, from the south-west
edge: {cores: 1, frequency: 4 GHz, queue_margin: 10 ms}   # every node's
backhaul: {latency: 1 ms, rate: 1 Gbit/s}
handover: {step: 100 ms, hysteresis: 2 dB, interruption: 10 ms}
channel: {reference_gain: -30 dB}   # the mean gain at 1 m

devices:
  count: 400
  mobility: {use: waypoint, speed: {min: 1 m/s, max: 15 m/s}}
tasks:
  size: 10 kbit
  cycles_per_bit: 2000
  deadline: {min: 30 ms, max: 50 ms}
  arrival_rate: 7                  # a second, for each device

events:
  - {at: 10 s, set: {nodes.5.cores: 0}}
  - {at: 15 s, set: {nodes.5.cores: 1}}

policies: [greedy]
metrics: []
sweep: {routing: [attached, random, two_choices, least_work]}
