# The sibling paper's rule.
description: the gender of singular adjectives
parts_of_speech: [ADJ]
feature: Gender
where: {Number: Sing}
example: Это новая книга.
