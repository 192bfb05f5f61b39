"""Users' own data: logs, usage, places, harvests and uplinks."""
