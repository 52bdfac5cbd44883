"""Files that users hand us or get from us."""
