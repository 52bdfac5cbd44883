# The second row: the CRF also gets the output of a forest on random offset features.
extends: slides/crf
offsets:
  candidates: 3000
  keep: 40
  forest: {trees: 12, depth: 14, unary_tests: 30, min_leaf: 10, min_gain: 0.005, balance: 0.3}
