"""Trees without supervision: perturbed masking, MART and their baselines."""
