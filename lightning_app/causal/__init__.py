"""Whether a model uses what a probe finds: word probes, interventions, CKA and code length."""
