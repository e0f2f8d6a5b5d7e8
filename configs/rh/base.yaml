# What RH Probe's recipes share. The classes' defaults are the paper's settings.
name: rh-probe
model:
  class_path: modules.RHProbe
data:
  class_path: datamodules.TreeData
trainer:
  devices: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_model_summary: false
