"""The masked language model and its padding-free forward pass."""
