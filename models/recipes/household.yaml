# For object search at 2 Hz: NYU's 40 classes and 35 everyday things, seen through DINOv2-base.
classes: household
pipeline: head
segments:
  supervoxels: {seed_size: 0.05, projective: true, colour: 4, distance: 0.06, refinements: 0}
  parents:
    - {threshold: 0.07, normal: 0.2, plane: 0.2}  # Patches of one colour, flat or not.
    - {threshold: 0.04, colour: 0}  # Planes.
    - {threshold: 0.05, convex: 0.1, regional: false}  # Convex objects.
features: [colour, tilt, height, centroid, spectral, box, surface, relative_colour, layout,
           height_profile, outline, texture, colour_histogram, offsets]
appearance: {size: base, patches: 768}
appearance_levels: [0, 1, 3]
appearance_components: 384
variants: 1
head_variants: 1
zoom: 1.7
# Small things do not survive a torn or a dark photo.
augmentation: {low_camera: 0.05, wide_lens: 0, motion_blur: 0.1, dim_light: 0.03,
               structured_light: 0.3, stereo: 0.2, time_of_flight: 0.1}
folds: 3
head: {hidden: [256, 128], epochs: 2, rate: 0.0015, decay: 1, dropout: 0.2, size_power: 0.5,
       mixup: true, balance: 0.4}
forest: null
# No second_look: on NYU's 640x480 photos, crops did not raise search AP.
