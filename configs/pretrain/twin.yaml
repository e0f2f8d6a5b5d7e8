# The good model again, in another order and with other masks: the yardstick for noise.
extends: pretrain/base
name: twin
data:
  init_args:
    twin: true
    sham: false
