"""The two-stage learner and its automatic stages."""
