# The MLP alone on a small DINOv2 image: most of 3def_dino's accuracy for a third of its time.
extends: 3def_dino
pipeline: head
segments:
  supervoxels: {seed_size: 0.07}
features: [colour, tilt, height, box, surface, layout, height_profile, outline]
appearance: {patches: 108}
appearance_levels: [0, 3]
appearance_components: 256
variants: 1
head_variants: 4
zoom: 1.4
augmentation: {low_camera: 0.15}
folds: 2
head: {hidden: [320, 96], dropout: 0.2, balance: 0.35}
blend: false
forest: null
