# The slides' stack, on supervoxels and the head's beliefs.
extends: 3def
pipeline: stacked
context: false
variants: 2
head_variants: 6
offsets:
  forest: {trees: 6, depth: 12, unary_tests: 30, min_leaf: 40, min_gain: 0.005, balance: 0.3}
forest: {entangled_tests: 0, depth: 12, min_leaf: 30}
