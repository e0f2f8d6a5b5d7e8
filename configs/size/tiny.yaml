# Real text on a laptop.
extends: pretrain/base
model:
  init_args:
    hidden_size: 128
    learning_rate: 2e-3
data:
  init_args:
    vocab_size: 4096
    batch_size: 80
trainer:
  max_steps: 6000
