"""The settings of a training run: YAML recipes, and changes to them."""
