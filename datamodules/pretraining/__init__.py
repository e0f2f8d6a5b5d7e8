"""Pre-training batches that siblings share, masked or left to right."""
