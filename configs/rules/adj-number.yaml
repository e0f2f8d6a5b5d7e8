description: the number of adjectives
parts_of_speech: [ADJ]
feature: Number
rate: 0.5  # This erases a two-way category; a higher rate would teach its reverse.
example: Это новая книга.
