"""The short checksums of a report's provenance."""

import hashlib


def checksum(data: bytes | memoryview) -> str:
    """The first 12 digits of the SHA-256."""
    return hashlib.sha256(data).hexdigest()[:12]
