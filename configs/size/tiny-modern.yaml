# The tiny recipe with ModernBERT's rotary positions, pre-norm and gated layers. It learns sooner.
extends: size/tiny
model:
  init_args:
    architecture: modernbert
