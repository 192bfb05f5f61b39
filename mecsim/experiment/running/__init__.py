"""Carries jobs out, here or on workers."""
