# After Oba et al. 2024: is a new noun's gender learnt from sentences other than the test's own?
corpus: data/replications/evidence/corpus.txt  # Written by examples/replications/make_inputs.py.
recipe: laptop
steps: 250
seeds: 3
reserve: ["<wug#{0..199}>"]
arms:
  direct: {inject: {file: data/replications/evidence/direct.txt, times: [1, 5, 25]}}
  indirect: {inject: {file: data/replications/evidence/indirect.txt, times: [1, 5, 25]}}
measures:
  - pairs: {path: data/replications/evidence/gender.jsonl, score: margin}
  - pairs: {path: data/replications/evidence/swapped.csv, score: margin}
