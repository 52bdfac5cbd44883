# 3def_dino on the 40 classes of NYU Depth v2, for object search. Small things need a larger image.
extends: 3def_dino
classes: nyu40
appearance: {patches: 768}
variants: 2
head: {epochs: 3, balance: 0.4}
context: false
forest: {trees: 16, min_leaf: 20, unary_tests: 100, balance: 0.3}
