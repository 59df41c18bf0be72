"""The signal path from samples to measures, one step in each module. `pipeline` runs the steps in order."""
