"""Changes to a corpus."""
