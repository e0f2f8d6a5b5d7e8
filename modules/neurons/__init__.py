"""Stacks of linear probes."""
