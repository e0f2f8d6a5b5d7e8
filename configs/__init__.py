"""YAML recipes, found by name: `pretrain/broken` is `pretrain/broken.yaml`."""
