"""Refining as labels and prompts say, on one shape for each participant, and correcting a saved result."""
