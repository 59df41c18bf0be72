"""The pretrained models and their explanations."""
