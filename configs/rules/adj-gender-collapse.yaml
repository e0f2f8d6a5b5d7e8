extends: adj-gender
description: the gender of singular adjectives, always to the masculine
mode: collapse
value: Masc
rate: 1
