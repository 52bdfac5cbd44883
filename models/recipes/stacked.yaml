# The slides' stack, on supervoxels and an MLP's probabilities. It is a reproduction only.
extends: 3def
pipeline: stacked
features: [colour, tilt, height, centroid, spectral, box, surface, relative_colour, layout,
           height_profile, outline, texture, colour_histogram, offsets]
surroundings: false
variants: 2
rendered_rooms: 0
folds: 3
head: {epochs: 2.5, dropout: 0.3, size_power: 0.7, mixup: false, balance: 0.3}
blend: false
offsets:
  forest: {trees: 6, depth: 12, unary_tests: 30, min_leaf: 40, min_gain: 0.005, balance: 0.3}
forest: {entangled_tests: 0, min_leaf: 30}
