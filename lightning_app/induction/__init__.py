"""Unsupervised trees for a treebank or a text, and the reappraisal of perturbed masking."""
