"""Where on the heart a model is right and wrong: its predictions, and their scores by zone and by stage."""
