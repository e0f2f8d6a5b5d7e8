# Real text on a laptop. So short a run needs the quick start, or twins end far apart.
extends: pretrain/base
model:
  init_args:
    hidden_size: 128
    local_init: true
    optimizer: muon
    learning_rate: 4e-3
    decay: 0.6
data:
  init_args:
    vocab_size: 4096
    batch_size: 80
trainer:
  max_steps: 5000
