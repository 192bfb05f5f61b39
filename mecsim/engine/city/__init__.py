"""Where the nodes and the devices are, and the built-in ways to move and to route."""
