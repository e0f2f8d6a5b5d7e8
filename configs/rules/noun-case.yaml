description: the case of nouns, without their dependents
parts_of_speech: [NOUN]
feature: Case
example: Это новая книга.
