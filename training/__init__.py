"""Fits the weights of the network that sketches an object in its box."""
