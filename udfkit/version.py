"""The release number, and the newest Python that it has been compared with."""

VERSION = "0.1.0"
NEWEST_PYTHON = 3, 15
