"""Universal Dependencies treebanks."""
