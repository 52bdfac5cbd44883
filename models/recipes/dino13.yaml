# The MLP alone on a small DINOv2 image: most of 3def_dino's accuracy in under half of its time.
extends: 3def_dino
pipeline: head
segments:
  supervoxels: {seed_size: 0.07}
features: [colour, tilt, height, spectral, box, surface, relative_colour, layout, height_profile,
           outline, texture, offsets]
appearance: {patches: 154}
appearance_levels: [0, 3]
variants: 1
head_variants: 7
zoom: 1.4
augmentation: {low_camera: 0.15}
folds: 2
head: {hidden: [256, 96], epochs: 2, dropout: 0.35, balance: 0.4}
blend: false
forest: null
