"""Opening a language model, wherever it is stored, and running it without padding."""
