"""The language model that siblings are."""
