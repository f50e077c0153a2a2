"""Hashes, checksums, and bytes as hexadecimal and base64 text."""
