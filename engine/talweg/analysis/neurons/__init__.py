"""Inside a network: each neuron, and its answer to a drawn digit."""
