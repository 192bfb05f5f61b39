description: >-
  A node has room for only some of twelve services, and takes 100 ms to fetch one that it lacks.
  The traffic is synthetic, and the services' weights follow Zipf's law with an exponent of 0.8.
  A defence's fakes ask for services too, and the node cannot tell them from real jobs.
slot: 10 ms
slots: 12000
warmup: 10 s                  # while the cache fills
replications: 3
devices: {count: 20}
channel: {bandwidth: 10 MHz}
edge:
  cores: 8
  queue_margin: 120 ms        # devices leave this much of the deadline for a fetch
  idle_power: 20 W
  core_power: 15 W
server: {use: cache, capacity: 6, fetch: 100 ms}
tasks:
  arrival_rate: 0.2
  deadline: 5 s
  drop_cost: 1 mJ
  size: 20 kbit
  cycles_per_bit: 2000
  types:
    maps: {local: false, weight: 1}
    speech: {local: false, weight: 0.574}
    photos: {local: false, weight: 0.415}
    translation: {local: false, weight: 0.330}
    faces: {local: false, weight: 0.276}
    music: {local: false, weight: 0.238}
    scanning: {local: false, weight: 0.211}
    games: {local: false, weight: 0.189}
    fitness: {local: false, weight: 0.172}
    plants: {local: false, weight: 0.158}
    birds: {local: false, weight: 0.147}
    stars: {local: false, weight: 0.137}
privacy: {k: 5}
policies:
  - greedy
  - {use: cover, hide_length: true}
  - unison
  - {use: metronome, period: 200 ms}
metrics: []
sweep:
  server.capacity: [2, 4, 6, 9, 12]
figures:
  - {x: server.capacity, y: cache_hit_rate}
  - {x: server.capacity, y: wait_mean_s}
  - {x: server.capacity, y: edge_energy_per_task_j}
