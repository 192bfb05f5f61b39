"""One run: its slots on SimPy's clock, and the stages that each task goes through."""
