"""Batches for masked language modelling that siblings share."""
