# The 3D Entangled Forest over an MLP that also sees frozen DINOv2-small features.
extends: 3def
segments:
  supervoxels: {seed_size: 0.05}
  parents:
    - {threshold: 0.07, normal: 0.2, plane: 0.2}  # Patches of one colour, flat or not.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.05, convex: 0.1, regional: false}  # Convex objects.
features: [colour, tilt, height, centroid, spectral, box, surface, relative_colour, layout,
           height_profile, outline, texture, colour_histogram, offsets]
surroundings: false  # The backbone has seen them already.
appearance: {patches: 336}
appearance_levels: [0, 1, 3]  # The segment, its patch of one colour, and its convex object.
variants: 4
head_variants: 4
augmentation: {low_camera: 0.25}
rendered_rooms: 0  # Their photos are too plain to teach the backbone's features.
zoom: 1.7
folds: 4
head: {hidden: [448, 128], epochs: 1.3, rate: 0.0015, decay: 1, dropout: 0.25, size_power: 0.5,
       balance: 0.3}
parent_vote: 0
forest: {trees: 24, bag: 0.2}
