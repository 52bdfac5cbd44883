"""Random forests (Wolf's thesis, chapter 2) and 3D Entangled Forests (section 4.3).

A random forest is an entangled one with unary tests only, so one implementation serves both.
"""
