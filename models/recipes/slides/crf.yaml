# The slides' first row: a CRF over SLIC superpixels.
pipeline: stacked
classes: nyu4
segments:
  slic: {spacing: 7}
features: [colour_histogram, tilt, surface, outline, height, height_profile, layout]
variants: 2
forest: null
