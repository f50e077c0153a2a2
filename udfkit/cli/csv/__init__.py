"""CSV as people save it: its layout, its rows, then the type of each column."""
