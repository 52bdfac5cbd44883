# With the kernel weights and the compatibility matrix learned from there.
extends: thesis/crf_hand_set
dense_crf: {learning_steps: 10}
