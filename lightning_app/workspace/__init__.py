"""The W&B workspace, and the study's runs that feed it."""
