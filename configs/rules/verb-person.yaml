description: the person of verbs
parts_of_speech: [VERB]
feature: Person
example: Она читает книгу.
