"""What a masked language model makes of a sentence."""
