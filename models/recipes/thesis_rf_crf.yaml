# The random forest and learned dense CRF of the thesis, as a shipped model. It has no MLP.
extends: thesis/crf_learned
