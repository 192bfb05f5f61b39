"""Tasks that are graphs. Their steps are SimPy processes on the nodes' clock."""
