"""Whether a model uses what a probe finds: word probes, ablation, erasure and CKA."""
