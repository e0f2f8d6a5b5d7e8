"""Optuna searches over recipes."""
