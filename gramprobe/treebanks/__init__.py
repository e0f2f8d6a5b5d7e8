"""Readers of dependency and constituency treebanks."""
