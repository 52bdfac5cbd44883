# Chapter 4 of the thesis: merged supervoxels, its 18 features, and all five entangled tests.
pipeline: entangled
segments:
  supervoxels: {seed_size: 0.3, colour: 0.6, normal: 1.0, distance: 0.3}
  merge: {threshold: 0.06}
features: [colour, tilt, height, box]
variants: 4
forest: {trees: 30, depth: 20, unary_tests: 100, entangled_tests: 200, balance: 0.6}
