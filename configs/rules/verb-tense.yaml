description: the tense of finite verbs
parts_of_speech: [VERB]
feature: Tense
rate: 0.5  # A Russian verb has two simple tenses.
example: Она читает книгу.
