"""Counter-based random numbers: random bits depend on their key and their number, never on the order of work."""

import hashlib

import numpy as np

from rlgames.compiled.jit import inline


def stream(seed: int, purpose: str) -> int:
    """The 64-bit key of one use of a seed. Different purposes share no numbers."""
    digest = hashlib.blake2b(f"{seed}/{purpose}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@inline
def random_bits(key: int, number: int) -> int:
    """Output `number` of SplitMix64 (Steele, Lea and Flood) from `key`: 64 random bits, also fit to be a key."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inline
def below(bits: int, limit: int) -> int:
    """Turn random bits into a whole number from 0 to `limit` − 1, uniform to within `limit` / 2**40."""
    return ((bits & 0xFF_FFFF_FFFF) * limit) >> 40
