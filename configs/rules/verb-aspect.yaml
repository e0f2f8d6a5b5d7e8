# Refused for Russian, where aspect belongs to the word. It serves a language that inflects for it.
description: the aspect of verbs
parts_of_speech: [VERB]
feature: Aspect
rate: 0.5
example: Она читала книгу.
