"""What a model makes of sentences: likelihood, agreement and minimal pairs."""
