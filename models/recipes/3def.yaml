# The default model: a 3D Entangled Forest over a small head's beliefs. It needs no download.
pipeline: entangled
segments:
  supervoxels: {seed_size: 0.07, projective: true, colour: 2, distance: 0.15, refinements: 0}
  parents:
    - {threshold: 0.05}  # Patches of one colour.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.06, convex: 0.1, regional: false}  # Convex objects.
features: [colour, tilt, height, centroid, spectral, box, surface, relative_colour, layout,
           height_profile, outline, texture, colour_histogram, offsets]
variants: 4
head_variants: 4
head: {hidden: [256, 96], epochs: 2.5, decay: 0.5, dropout: 0.3, balance: 0.3}
context: true
forest:
  trees: 12
  depth: 14
  unary_tests: 60
  entangled_tests: 60
  entangled_from: 4
  search_samples: 1500
  min_leaf: 40
  min_gain: 0.005
  balance: 0.3
