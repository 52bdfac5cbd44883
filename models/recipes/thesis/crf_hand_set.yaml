# With a dense CRF whose two kernels are Potts models with hand-set weights.
extends: thesis/rf
dense_crf: {smoothness_weight: 3, appearance_weight: 3, learning_steps: 0}
