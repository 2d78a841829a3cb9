"""A small network that sketches the object in a photograph's box, for the cuts to start from."""
