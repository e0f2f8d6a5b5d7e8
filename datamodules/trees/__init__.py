"""Constituency trees. Nothing here recurses, so a tree may be of any depth."""
