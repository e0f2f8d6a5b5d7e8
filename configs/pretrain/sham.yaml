# The good model in a third order: an arm with no signal, which a verdict must not find.
extends: pretrain/base
name: sham
data:
  init_args:
    twin: false
    sham: true
