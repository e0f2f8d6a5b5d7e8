"""RH Probe's grid of ablations and attacks."""
