# A minute or two on a laptop. These are the defaults, so there is nothing to set.
extends: pretrain/base
