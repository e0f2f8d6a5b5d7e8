metric: validation/accuracy
direction: maximize
keys:
  model.l1: {low: 1e-5, high: 1e-1, log: true}
  model.l2: {low: 1e-5, high: 1e-1, log: true}
  model.learning_rate: {low: 1e-4, high: 1e-1, log: true}
