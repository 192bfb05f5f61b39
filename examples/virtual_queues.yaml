description: The tutorial's policy beside the built-in ones.
slots: 5000
replications: 3
policies:
  - greedy
  - pcosa
  - cover
  - {use: virtual_queues.py:VirtualQueues, price: 10 uJ}
