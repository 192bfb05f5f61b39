# Every value here is our own choice, and the log and the workloads' data are synthetic.
description: >
  Every part at once: a replayed log, walkers on batteries, two queued nodes, and private diagnosis
  and projected uploads as workloads. Movement and flat batteries are where unison's proof stops.
slot: 50 ms
replications: 3

area: {width: 160 m, height: 80 m}
nodes: {grid: [2, 1]}
edge: {cores: 4, frequency: 10 GHz, queue_margin: 50 ms, discipline: edf}
backhaul: {latency: 2 ms, rate: 1 Gbit/s}
routing: least_work
handover: {step: 1 s, hysteresis: 3 dB, interruption: 50 ms}

devices:
  max_power: 23 dBm
  circuit_power: 10 mW
  battery: {capacity: 5 J}
  harvest: {power: 10 mW}
  mobility: {use: waypoint, speed: {min: 0.1 m/s, max: 0.5 m/s}, pause: 60 s}
channel:
  bandwidth: 9 MHz
  noise_density: -167 dBm/Hz
  path_loss_exponent: 3.5
  fading: rician
  correlation: 0.9
tasks:
  replay: {file: replay.csv, speed: 8}
  types:
    assistant: {workload: diagnosis, epsilon: 1, specializations: 4}
    translate: {workload: projection, method: pca}

privacy: {k: 3}
policies: [greedy, pcosa, unison]
