"""`datetime`, `zoneinfo` and `calendar`. Nothing here reads the clock or the machine's zone."""
