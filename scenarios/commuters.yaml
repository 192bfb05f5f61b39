description: >-
  Synthetic commuters over two days of two hours each. Fixed groups lose their anonymity on the way
  to work. Regrouping keeps it, but under unison it gives away what each person uses.
slot: 500 ms
slots: 28800
replications: 1

area: {width: 1 km, height: 1 km}
nodes: {grid: [4, 4]}
handover: {step: 5 s}
channel: {reference_gain: -30 dB}   # the mean gain at 1 m

devices:
  count: 160
  mobility: {use: commute, day: 2 h, speed: {min: 1 m/s, max: 2 m/s}}
tasks:
  size: 200 kbit
  cycles_per_bit: 50000             # so computing a task takes a joule
  deadline: 10 s
  arrival_rate: 0.05                # three a minute, for each person

policies:
  - greedy
  - {use: greedy, label: pseudonyms, pseudonym_life: 1 min}
  - {use: geofence, radius: 200 m}
  - {use: blur, shift: 200 m}
  - {use: unison, label: unison fixed}
  - {use: unison, label: unison regroup, regroup: 1 min}
  - {use: metronome, label: metronome regroup, regroup: 1 min}
metrics: [linking, places, sightings, usage, tracking, home]   # who (three), what and where (two)
