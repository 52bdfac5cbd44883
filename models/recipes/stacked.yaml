# The slides' stack, on supervoxels and an MLP's probabilities. It is a reproduction only.
extends: 3def
pipeline: stacked
segments:
  supervoxels: {seed_size: 0.07, colour: 2, distance: 0.15}
features: [colour, tilt, height, centroid, spectral, box, surface, relative_colour, layout,
           height_profile, outline, texture, colour_histogram, offsets]
surroundings: false
variants: 2
head_variants: 6
augmentation: {low_camera: 0.25}
rendered_rooms: 0
folds: 3
head: {hidden: [256, 96], epochs: 2.5, rate: 0.003, decay: 0.5, dropout: 0.3, size_power: 0.7,
       mixup: false, balance: 0.3}
parent_vote: 0
blend: false
offsets:
  forest: {trees: 6, depth: 12, unary_tests: 30, min_leaf: 40, min_gain: 0.005, balance: 0.3}
forest: {trees: 12, entangled_tests: 0, min_leaf: 30}
