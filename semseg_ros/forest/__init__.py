"""Decision forests. A plain forest is an entangled one with unary tests only."""
