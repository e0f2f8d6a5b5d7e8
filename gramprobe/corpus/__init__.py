"""From raw text to cached, tokenised sentences."""
