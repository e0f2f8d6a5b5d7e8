extends: pretrain/base
name: good
