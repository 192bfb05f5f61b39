"""Several nodes, devices that move between them, and the routing of jobs."""
