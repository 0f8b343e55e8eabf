"""The objective, and how it is minimised on one frame or over a clip."""
