"""What a labelled frame says about the room."""
