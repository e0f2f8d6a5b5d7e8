# Real text on a laptop, for models that learn agreement in a few minutes of one core.
extends: pretrain/base
model:
  init_args:
    architecture: qwen3  # A Llama that normalises its queries and keys.
    hidden_size: 96
    heads: 3
    endings: 3
    sampled_softmax: true
    bf16_products: true
    optimizer: muon
    momentum: 0.9
    betas: [0.8, 0.98]
    learning_rate: 1e-2
    weight_decay: 0.03
    warmup: 0.015
    decay: 0.7
data:
  init_args:
    objective: causal
    vocab_size: 4096
    batch_size: 64
trainer:
  max_steps: 2000
