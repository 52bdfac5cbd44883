# The 3D Entangled Forest over a head that also sees frozen DINOv2-small features.
extends: 3def
segments:
  supervoxels: {seed_size: 0.05, colour: 4, distance: 0.06}  # Finer, and truer to colour edges.
  parents:
    - {threshold: 0.07, normal: 0.2, plane: 0.2}  # Patches of one colour, flat or not.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.05, convex: 0.1, regional: false}  # Convex objects.
appearance: {patches: 336}
appearance_levels: [0, 1, 3]  # The segment, its patch of one colour, and its convex object.
zoom: 1.7
folds: 4
head: {hidden: [448, 128], epochs: 1.3, rate: 0.0015, decay: 1, dropout: 0.25, size_power: 0.5,
       mixup: true}
context: false  # The backbone has seen the surroundings already.
blend: true
forest: {trees: 24, depth: 12, bag: 0.2}
