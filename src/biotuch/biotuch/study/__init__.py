"""All the results in one folder: their review, their summary, and the training set that they make."""
