extends: adj-gender
description: the gender of singular adjectives, drawn again by its frequency
mode: resample
rate: 1
example: Новая книга, новое дело, новый друг, новая мысль.
