description: the number of nouns, without their dependents
parts_of_speech: [NOUN]
feature: Number
rate: 0.5
example: Это новая книга.
