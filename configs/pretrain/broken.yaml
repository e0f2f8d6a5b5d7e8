# The good model's initial weights, sentences and masks, with the text spoiled.
extends: pretrain/base
name: broken
data:
  init_args:
    rule: adj-gender
    twin: false
    sham: false
