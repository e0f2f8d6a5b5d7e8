# Half an hour of one core, for grammar that the laptop recipe is too small to learn.
extends: size/laptop
model:
  init_args:
    layers: 4
    hidden_size: 192
    heads: 4
    learning_rate: 8e-3
    weight_decay: 0.1
data:
  init_args:
    batch_size: 128
trainer:
  max_steps: 3900
