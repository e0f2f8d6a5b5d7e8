"""Changing one grammatical category in running text."""
