"""The multilayer perceptron (MLP) that turns features into class probabilities."""
