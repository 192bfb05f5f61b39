"""Policies that hide each device in a group."""
