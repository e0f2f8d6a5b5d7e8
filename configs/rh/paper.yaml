# The paper's probe: 5 layers of 350, Adam at 5e-4, batches of 256, a beam of 5.
extends: rh/base
trainer:
  max_epochs: 200
  callbacks:
    - class_path: callbacks.TreeScores
    - class_path: callbacks.BestEpochs
    - class_path: callbacks.Attack
