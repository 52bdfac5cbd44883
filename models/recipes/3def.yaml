# The default model: a small MLP, blended with a 3D Entangled Forest. It needs no download.
pipeline: entangled
segments:
  supervoxels: {seed_size: 0.07, projective: true, colour: 2, distance: 0.15, refinements: 0}
  parents:
    - {threshold: 0.05}  # Patches of one colour.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.06, convex: 0.1, regional: false}  # Convex objects.
features: [colour, tilt, height, spectral, box, surface, relative_colour, layout, height_profile,
           outline, texture, offsets]
surroundings: true
variants: 3
head_variants: 6
rendered_rooms: 1
folds: 2
head: {hidden: [256, 96], epochs: 1.5, decay: 0.5, dropout: 0.15, size_power: 0.5, mixup: true,
       balance: 0.35}
blend: true
forest:
  trees: 12
  depth: 12
  unary_tests: 60
  entangled_tests: 60
  entangled_from: 4
  search_samples: 1500
  min_leaf: 40
  min_gain: 0.005
  balance: 0.3
