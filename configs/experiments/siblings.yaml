# The sibling paper's experiment: what does a model lose when its adjectives have the wrong gender?
# `gramprobe study` takes this file when it is given a corpus or a recipe, and no file.
arms:
  broken: {inflect: {rule: adj-gender}}
measures: [agreement, perplexity]
sham: true
probes: true
causal: true
fill_mask: true
