"""Turns the files and plug-ins that a point names into its world and its cases."""
