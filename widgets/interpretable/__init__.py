"""The base class and the table view of the interpretable learners' widgets."""
