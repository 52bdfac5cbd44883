# Chapter 4 of the thesis: merged supervoxels, its 18 features, and all five entangled tests.
extends: thesis/rf
pipeline: entangled
segments:
  supervoxels: {colour: 0.6, normal: 1.0, distance: 0.3}
  merge: {threshold: 0.06}
features: [colour, tilt, height, box]
variants: 10
refit: true
# Few trees, so that the file stays under 10 MB. Larger bags and leaves make up for that.
forest: {trees: 20, bag: 0.4, entangled_tests: 600, min_leaf: 20, min_gain: 0.01}
