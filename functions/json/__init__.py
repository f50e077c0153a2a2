"""JSON: paths into documents, and conversions to and from other types."""
