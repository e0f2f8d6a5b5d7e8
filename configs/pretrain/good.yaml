# The corpus as it is. A rule chooses this arm's agreement test, and never changes its text.
extends: pretrain/base
name: good
data:
  init_args:
    twin: false
    sham: false
