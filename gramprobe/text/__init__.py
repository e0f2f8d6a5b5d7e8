"""Reading text as people save it."""
