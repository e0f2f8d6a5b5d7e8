"""RH distances, the sources that RH Probe reads, and its trees' scores."""
