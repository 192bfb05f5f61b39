description: Fifty devices on a node that can serve about half of them, for train_agent.py.
slots: 2000
devices: {count: 50}
tasks: {deadline: {min: 0.4 ms, max: 1 ms}}
edge: {cores: 3, queue_margin: 0.1 ms}
policies: [greedy, local]
