"""Refuses a point, or warns of it. `checklist.py` lists every check."""
