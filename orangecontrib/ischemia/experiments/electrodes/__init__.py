"""Selection of physical electrodes, scored in nested cross-validation."""
