"""Opening a language model, wherever it is stored."""
