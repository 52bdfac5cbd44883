"""Message streams, handled by their attributes so that the node and the bag tool share them."""
