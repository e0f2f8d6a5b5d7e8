# The RH Probe paper's space. It names no objective; this one suits both decoders.
metric: validation/levenshtein
direction: minimize
keys:
  model.layers: {low: 1, high: 5}
  model.hidden_size: {low: 50, high: 1000}
  model.tag_size: {low: 50, high: 1000}
  model.learning_rate: {low: 1e-5, high: 1e-2, log: true}
