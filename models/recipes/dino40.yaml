# The head of 3def_dino on the 40 classes of NYU Depth v2, for object search.
extends: 3def_dino
classes: nyu40
pipeline: head  # With so many classes, a forest after it loses accuracy.
appearance: {patches: 588}  # Small things need a larger image.
appearance_components: 256
variants: 1
head_variants: 4
head: {hidden: [256, 128], epochs: 1.5, dropout: 0.2, balance: 0.4}
blend: false
forest: null
