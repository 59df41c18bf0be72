"""The compiled evaluators for random forests and gradient boosting, which grow the same trees."""
