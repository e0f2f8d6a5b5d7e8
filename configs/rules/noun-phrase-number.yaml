extends: noun-number
description: the number of nouns, with their agreeing dependents
dependents: true
