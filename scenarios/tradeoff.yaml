description: >-
  What each policy pays for privacy as its own setting is tightened: the tolerance θ for the
  baseline and PCOSA (at k = 5), and the group size k for cover and unison.
slots: 10000
replications: 3
policies:
  - greedy
  - {use: baseline, sweep: {tolerance: [0.01, 0.05]}}
  - {use: pcosa, sweep: {tolerance: [0, 0.03, 0.1]}}
  - {use: pcosa, label: strict pcosa, strict: true, tolerance: 0}
  - {use: cover, sweep: {k: [2, 3, 5, 10]}}
  - {use: unison, sweep: {k: [2, 3, 5, 10]}}
figures:
  - {x: energy_per_task_j, y: reid_strongest}
  - {x: energy_per_task_j, y: reid_frequency}
  - {x: energy_per_task_j, y: watch_linking_s}
