extends: noun-case
description: the case of nouns, with their agreeing dependents
dependents: true
