# The sibling paper's probe and its control task. `gramprobe neurons` trains all its probes so.
name: probe
model:
  class_path: modules.ProbeStack
data:
  class_path: datamodules.ProbeData
trainer:
  max_epochs: 10
  devices: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_model_summary: false
  callbacks:
    - class_path: callbacks.ProbeScores
    - class_path: callbacks.FinalCheckpoint
