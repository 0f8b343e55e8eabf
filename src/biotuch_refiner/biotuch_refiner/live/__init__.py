"""Refining frame by frame, as the estimates come, and announcing each touch."""
