description: >-
  The paper's world at half the load, so that devices have idle slots to fill with fakes.
  learn_to_hide.py trains agents here, and sets them beside these policies.
slots: 4000
replications: 10
devices: {count: 20}
tasks: {types: 4, arrival_probability: 0.5}
privacy: {k: 5}
policies: [greedy, cover, unison]
metrics: [leak, frequency, linking, sequence, length, learned, timing]
