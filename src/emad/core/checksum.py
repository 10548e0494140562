"""Short hashes: the checksums of a report's provenance, and fingerprints that tell names apart without showing them."""

import hashlib


def checksum(data: bytes | memoryview) -> str:
    """The first 12 digits of the SHA-256."""
    return hashlib.sha256(data).hexdigest()[:12]


def fingerprint(name: str) -> str:
    """Enough to tell two names apart, and too short to find a name by: one in 65,536 of all names has the same."""
    return checksum(name.encode(errors="replace"))[:4] if name else ""
