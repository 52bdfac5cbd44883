# The 3D Entangled Forest of the thesis, as a shipped model. It has no MLP.
extends: thesis/3def
