"""Views inside a network: each neuron, one example's forward pass, and a drawn digit."""
