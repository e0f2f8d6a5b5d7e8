extends: adj-gender
description: the gender of singular adjectives, told from other words by their context
strict: true
example: Этот большой дом построил один рабочий.
