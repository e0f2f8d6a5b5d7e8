# The sibling paper's experiment on synthetic Russian, with models that learn its grammar in seconds.
# `gramprobe study` takes this file when it is given no file, corpus or recipe.
steps: 300
arms:
  broken: {inflect: {rule: adj-gender}}
measures:
  - agreement: {sample: 50}
  - perplexity
config:
  model.architecture: modernbert
  model.hidden_size: 48
  model.heads: 2
  model.endings: 3
  model.optimizer: muon
  model.momentum: 0.9
  model.learning_rate: 0.01
  model.decay: 0.7
  data.batch_size: 48
  data.mask_rate: 0.3
  data.held_out: 300
