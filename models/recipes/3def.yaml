# The default model: a small MLP, blended with a 3D Entangled Forest. It needs no download.
pipeline: entangled
segments:
  supervoxels: {seed_size: 0.06, projective: true, colour: 4, distance: 0.06, refinements: 0}
  parents:
    - {threshold: 0.05}  # Patches of one colour.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.06, convex: 0.1, regional: false}  # Convex objects.
features: [colour, tilt, height, spectral, box, surface, relative_colour, layout, height_profile,
           outline, texture, offsets]
surroundings: true  # It gains a point. The mean features of the whole frame would lose one.
variants: 3
head_variants: 13
augmentation: {low_camera: 0.55}
rendered_rooms: 2  # They gain nothing from head height, and about a point from 0.4 m.
folds: 2
head: {hidden: [192, 80], epochs: 2, rate: 0.001, decay: 0.3, dropout: 0.15, size_power: 0.6,
       mixup: true, balance: 0.37}
parent_vote: 0.3
blend: true
forest:
  trees: 6  # After the MLP, more add nothing.
  depth: 12
  unary_tests: 60
  entangled_tests: 60
  entangled_from: 4
  search_samples: 1500
  min_leaf: 40
  min_gain: 0.005
  balance: 0.3
