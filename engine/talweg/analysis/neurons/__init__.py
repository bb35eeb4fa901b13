"""Inside a network: each neuron, one example's way through, and a drawn digit."""
