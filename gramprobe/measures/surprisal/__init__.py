"""Surprisal in bits, for each word and each token of a text."""
