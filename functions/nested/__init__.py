"""Lists, structs and maps."""
