# The 3D Entangled Forest over a head that also sees frozen DINOv2-small features.
extends: 3def
appearance: {patches: 391}
appearance_levels: [0, 1, 3]  # The segment, its patch of one colour, and its convex object.
head_variants: 0
head: {hidden: [256, 128], epochs: 2, rate: 0.0015, decay: 1, dropout: 0.35}
forest: {balance: 0.4}
