"""What RH Probe reads: word features, RH distances and POS tags."""
