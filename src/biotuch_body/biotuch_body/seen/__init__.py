"""The residuals that the estimator and the refiner share: what the networks saw, and how people hold themselves."""
