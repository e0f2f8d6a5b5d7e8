# What the arms share. What is not set here has its class's default, which is the demo size.
model:
  class_path: modules.MaskedLanguageModel
data:
  class_path: datamodules.PretrainingData
trainer:
  max_steps: 2500
  devices: 1
  log_every_n_steps: 20
  num_sanity_val_steps: 0
  enable_model_summary: false
  callbacks:
    - class_path: callbacks.TrainingLog
    - class_path: callbacks.PseudoPerplexity
    - class_path: callbacks.Agreement
    - class_path: callbacks.FillMask
    - class_path: callbacks.Export
    - class_path: callbacks.Checkpoints
