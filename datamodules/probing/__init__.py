"""Probing tasks, and the activations that probes read."""
