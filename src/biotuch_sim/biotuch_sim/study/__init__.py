"""The simulated participant in a study: following a protocol, live or into a bag."""
