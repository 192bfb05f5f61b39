description: >-
  Sixteen macro cells with 3GPP's urban path loss and shadowing, which share one band and so
  interfere. Every fake that a defence sends is noise in the cells around it. The tasks are synthetic.
slot: 10 ms
slots: 3000
replications: 3

area: {width: 2 km, height: 2 km}
nodes: {grid: [4, 4]}            # 500 m apart

channel:
  propagation: {use: uma, carrier: 2 GHz}
  bandwidth: 10 MHz
  noise_density: -169 dBm/Hz     # thermal noise, and a noise figure of 5 dB
  efficiency: 0.4
  sharing: active
  interference: true
  interference_margin: 3 dB

devices:
  count: 320
  max_power: 23 dBm

tasks:
  size: 10 kbit
  deadline: 200 ms
  arrival_rate: 1                # a second, for each device
  types:
    speech: {local: false}
    search: {local: false}
    sensors: {cycles_per_bit: 20000}

privacy: {k: 5}
policies:
  - greedy
  - pcosa
  - {use: cover, hide_length: true}
  - unison
  - {use: metronome, period: 70 ms}   # the cheapest of five tried; much shorter ones jam the cells
