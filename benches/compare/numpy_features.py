"""The BHM with hidden features in NumPy and BLAS at their best: float32, in place, with lazy decay."""

import struct

import numpy as np
from numpy_models import Array
from scipy.linalg.blas import sgemv, sger
from xxhash import xxh3_64_intdigest


def projections(units: int, features: int) -> Array:
    """The first half of R, transposed."""
    keys = (struct.pack("<II", row, unit) for unit in range(units) for row in range(features // 2))
    return np.array([2 * (xxh3_64_intdigest(key) % 256) - 255 for key in keys], np.float32).reshape(units, -1)


def phi(r: Array, states: Array) -> Array:
    """The features of each row of `states`."""
    half = states @ r
    features = np.concatenate([half, -half], axis=1)
    features -= np.sqrt(np.vecdot(half, half) / r.shape[1])[:, None]
    np.maximum(features, 0, out=features)
    features /= np.sqrt(np.vecdot(features, features) + 1e-30)[:, None]
    return features


def train(r: Array, xs: Array, ys: Array, beta: float, epochs: int) -> tuple[Array, Array]:
    """Equation 4 on layers of one size. Returns W and V."""
    units, features = len(r), 2 * r.shape[1]
    w, v = (np.zeros((units, features), np.float32, order="F") for _ in range(2))
    eta, scale, activations = 0.25 / 0.6, 1.0, np.empty((2, units), np.float32)
    inputs, targets = np.stack([phi(r, xs), phi(r, ys)], axis=1), np.stack([ys, xs], axis=1)
    for _ in range(epochs):
        for given, wanted in zip(inputs, targets, strict=True):
            sgemv(scale, w, given[0], y=activations[0], overwrite_y=True)
            sgemv(scale, v, given[1], y=activations[1], overwrite_y=True)
            clamped = np.minimum(np.maximum(activations, -1), 1)
            outputs = np.asarray(clamped * (1.2 - 0.2 * clamped * clamped), np.float32)
            errors, sums = wanted - outputs, given + phi(r, outputs)[::-1]
            scale *= beta
            sger(eta / scale, errors[0], sums[0], a=w, overwrite_a=True)
            sger(eta / scale, errors[1], sums[1], a=v, overwrite_a=True)
    w *= scale
    v *= scale
    return w, v


def resonate(r: Array, w: Array, v: Array, cues: Array) -> Array:
    """Sign dynamics until each x stands still. Returns each y."""
    ys, moving, xs = np.empty_like(cues), np.arange(len(cues)), cues
    for _ in range(100):
        ys[moving] = y = np.sign(phi(r, xs) @ w.T)
        after = np.sign(phi(r, y) @ v.T)
        moved = (after != xs).any(axis=1)
        moving, xs = moving[moved], after[moved]
        if not len(moving):
            break
    return ys
