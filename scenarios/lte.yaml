description: >-
  What exact anonymity costs a phone with a measured LTE modem, which stays awake for ten seconds
  after each upload. The tasks are synthetic.
slot: 50 ms
slots: 144000                 # two hours
replications: 3

devices:
  count: 60
  max_power: 23 dBm           # an LTE handset's limit
  modem: {preset: lte-2012}   # about 11 J for a lone upload

channel:
  bandwidth: 10 MHz

tasks:
  arrival_rate: 0.0166667     # one a minute
  deadline: 60 s
  types:
    photo: {size: 200 kbit, local: false}

privacy: {k: 5}
policies:
  - greedy                    # sends at once
  - bundle                    # holds uploads back, and hides nothing
  - unison
  - metronome
