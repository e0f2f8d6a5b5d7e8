# After Patil et al. 2024: is agreement across a prepositional phrase learnt without examples of it?
corpus: data/replications/filtered/corpus.txt  # Written by examples/replications/make_inputs.py.
language: en_core_web_sm
recipe: laptop
config:  # A larger model.
  model.layers: 4
  model.hidden_size: 128
  model.heads: 4
  model.learning_rate: 8e-3
  model.weight_decay: 0.05
steps: 300
seeds: 3
arms:
  no-modified-subjects:
    remove:
      dependencies:
        - {RIGHT_ID: subject, RIGHT_ATTRS: {DEP: {IN: [nsubj, nsubjpass]}}}
        - {LEFT_ID: subject, REL_OP: ">", RIGHT_ID: modifier, RIGHT_ATTRS: {DEP: prep}}
measures:
  - pairs: {path: data/replications/filtered/modified.csv, score: margin, cluster: noun}
  - pairs: {path: data/replications/filtered/attractor.csv, score: margin, cluster: noun}
  - pairs: {path: data/replications/filtered/adjacent.csv, score: margin, cluster: noun}
