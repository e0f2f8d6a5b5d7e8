"""Minimal pairs, from a treebank or from a file."""
