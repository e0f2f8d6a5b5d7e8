"""The data of a stack of probes."""
