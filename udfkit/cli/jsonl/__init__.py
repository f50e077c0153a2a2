"""JSON Lines: the shape that its values share, then its rows."""
