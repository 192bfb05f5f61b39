"""Policies that give no thought to privacy."""
