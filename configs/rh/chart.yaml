# The chart decoder. It needs no more than a laptop.
extends: rh/base
model:
  init_args:
    decoder: chart
    layers: 1
    hidden_size: 128
    tag_size: 32
    dropout: 0.4
    learning_rate: 3e-3
    decay: 0.6
data:
  init_args:
    batch_size: 32
trainer:
  max_epochs: 8
  gradient_clip_val: 5.0
  callbacks:
    - class_path: callbacks.TreeScores
    - class_path: callbacks.BestEpochs
    - class_path: callbacks.Attack
      init_args:
        every_n_epochs: 8
