"""The neuron analysis: which probes to train, and what to make of them."""
