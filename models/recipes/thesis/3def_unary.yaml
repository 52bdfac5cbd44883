# The same forest without the entangled tests.
extends: thesis/3def
forest: {entangled_tests: 0}
