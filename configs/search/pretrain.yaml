metric: held_out/pppl
direction: minimize
keys:
  model.learning_rate: {low: 5e-5, high: 1e-2, log: true}
  model.warmup: {low: 0.01, high: 0.2, log: true}
  data.mask_rate: {low: 0.1, high: 0.4}
