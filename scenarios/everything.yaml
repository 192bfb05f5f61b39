# Every value here is our own choice, and the log and the workloads' data are synthetic.
# Two parts are missing: the defences refuse graphs, and a measured uplink cannot go with a city.
description: >
  Every part that goes with a defence, at once. Commuters with batteries and modems replay a log in
  two cells that interfere. Their nodes queue jobs and cache services, with a cloud behind them. The
  tasks are a private diagnosis, a projected upload and a photo that has variants.
slot: 50 ms
replications: 3

area: {width: 500 m, height: 250 m}
nodes: {grid: [2, 1]}
edge:
  cores: 4
  frequency: 10 GHz
  queue_margin: 50 ms
  discipline: edf
  idle_power: 20 W
  core_power: 15 W
server: {use: cache, capacity: 2, fetch: 20 ms}
backhaul: {latency: 2 ms, rate: 1 Gbit/s}
cloud: {latency: 30 ms}
routing: least_work
handover: {step: 1 s, hysteresis: 3 dB, interruption: 50 ms}
events:
  - {at: 200 s, set: {edge.cores: 1}}
  - {at: 260 s, set: {edge.cores: 4}}

devices:
  max_power: 23 dBm
  circuit_power: 10 mW
  modem: {promotion: 20 ms, promotion_power: 100 mW, tail: 200 ms, tail_power: 50 mW}
  battery: {capacity: 20 J}
  harvest: {power: 10 mW}
  mobility: {use: commute, day: 7 min, speed: {min: 3 m/s, max: 6 m/s}}
channel:
  propagation: umi
  bandwidth: 20 MHz
  noise_density: -167 dBm/Hz
  fading: rician
  correlation: 0.9
  efficiency: 0.6
  min_snr: -10 dB
  max_snr: 22 dB
  sharing: active
  interference: true
  interference_margin: 3 dB
tasks:
  replay: {file: replay.csv, speed: 8}
  quality_weight: 100 mJ
  types:
    assistant: {workload: diagnosis, epsilon: 1, specializations: 4}
    translate: {workload: projection, method: pca}
    camera:
      variants:
        - {name: full}
        - {name: small, size_ratio: 0.25, prepare_cycles: 2e7, quality: 0.9}

privacy: {k: 3}
policies:
  - greedy
  - {use: bundle, pseudonym_life: 30 s}
  - pcosa
  - {use: unison, regroup: 30 s}
metrics: [frequency, linking, length, timing, places, tracking, home, usage]
