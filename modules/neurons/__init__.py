"""Linear probes and the neuron sets that they pick."""
