"""The keys of a scenario, their units and their validation."""
