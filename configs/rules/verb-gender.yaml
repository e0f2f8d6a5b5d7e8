description: the gender of past-tense verbs
parts_of_speech: [VERB]
feature: Gender
where: {Tense: Past, Number: Sing}
example: Она читала книгу.
