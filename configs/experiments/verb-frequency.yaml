# After Wei et al. 2021: how often must a verb's forms be read before they agree with a subject?
corpus: data/replications/frequency/corpus.txt  # Written by examples/replications/make_inputs.py.
recipe: laptop
steps: 400
seeds: 3
reserve: data/replications/frequency/forms.txt
arms:
  verbs: {inject: {file: data/replications/frequency/back.txt, rate: [0.04, 0.2, 1]}}
measures:
  - pairs: {path: data/replications/frequency/pronouns.csv, score: margin, cluster: verb}
  - pairs: {path: data/replications/frequency/nouns.csv, score: margin, cluster: verb}
