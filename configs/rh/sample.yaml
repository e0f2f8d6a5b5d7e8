# The paper's probe, sized for a laptop and a few thousand trees.
extends: rh/base
model:
  init_args:
    layers: 1
    hidden_size: 128
    tag_size: 32
    learning_rate: 4e-3
    decay: 0.5
data:
  init_args:
    batch_size: 64
trainer:
  max_epochs: 40
  check_val_every_n_epoch: 4
  gradient_clip_val: 5.0
  callbacks:
    - class_path: callbacks.TreeScores
    - class_path: callbacks.BestEpochs
    - class_path: callbacks.Attack
      init_args:
        every_n_epochs: 20
