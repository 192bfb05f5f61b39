"""Finds, loads and keeps the code of plug-ins."""
