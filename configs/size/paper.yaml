# The sibling paper's BERT-base, steps and batch. Where it is silent, BERT's own settings.
extends: pretrain/base
model:
  init_args:
    layers: 12
    hidden_size: 768
    heads: 12
    dropout: 0.1
    learning_rate: 1e-4
    warmup: 0.01
    decay: 0.99
    betas: [0.9, 0.999]
data:
  init_args:
    vocab_size: 30522
    max_length: 512
    batch_size: 32
    mask_rate: 0.15
    loader_workers: 1
trainer:
  max_steps: 1_000_000
  devices: auto  # Every GPU, under DDP where there are several.
  precision: 16-mixed  # A V100 has no bfloat16.
  log_every_n_steps: 100
