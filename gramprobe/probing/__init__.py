"""Probing tasks, the activations that probes read, and the analyses built on them."""
