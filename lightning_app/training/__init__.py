"""LightningCLI, recipes and run folders."""
