"""The two-stage learner, the interpretable learners and the guideline's criteria."""
