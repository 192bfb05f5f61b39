"""Devices with a queue for the CPU and one for the radio, worked slot by slot."""
