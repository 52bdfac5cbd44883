# 3def_dino on the 40 classes of NYU Depth v2, for object search. Small things need a larger image.
extends: 3def_dino
classes: nyu40
appearance: {patches: 588}
appearance_components: 256
variants: 3
head_variants: 2
head: {hidden: [256, 128], epochs: 2, dropout: 0.2, balance: 0.4}
context: false
forest: {trees: 16, depth: 14, bag: 0.3, min_leaf: 20, unary_tests: 100, balance: 0.55}
