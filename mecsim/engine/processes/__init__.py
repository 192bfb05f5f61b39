"""The door through which events and SimPy processes act on a run."""
