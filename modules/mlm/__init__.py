"""The masked language model: its architectures, its training, and edits to its states."""
