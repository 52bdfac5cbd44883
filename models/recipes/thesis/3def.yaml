# Chapter 4 of the thesis: merged supervoxels, its 18 features, and all five entangled tests.
extends: thesis/rf
pipeline: entangled
segments:
  supervoxels: {colour: 0.6, normal: 1.0, distance: 0.3}
  merge: {threshold: 0.06}
features: [colour, tilt, height, box]
variants: 5
refit: true
forest: {trees: 12, entangled_tests: 200, min_leaf: 5}
