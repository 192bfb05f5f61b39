"""Nodes that are run by SimPy processes, and the built-in servers."""
