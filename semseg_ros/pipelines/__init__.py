"""The learned stages: the MLP, and the classifiers that follow it. Each can fit and predict."""
