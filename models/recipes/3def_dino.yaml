# The 3D Entangled Forest over a head that also sees frozen DINOv2-small features.
extends: 3def
appearance: {patches: 336}
appearance_levels: [0, 1, 3]  # The segment, its patch of one colour, and its convex object.
zoom: 1.7
folds: 4
head: {hidden: [448, 128], epochs: 1.75, rate: 0.0015, decay: 1, dropout: 0.25, size_power: 0.5,
       mixup: true}
blend: true
forest: {trees: 24, depth: 12, bag: 0.2}
