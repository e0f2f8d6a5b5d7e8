"""RH Probe's decoders and metrics."""
