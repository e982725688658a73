"""The models in NumPy and BLAS at their best: float32, in place, with lazy decay."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import sgemv, sger

Array = NDArray[np.float32]


def train_bhm(xs: Array, ys: Array, beta: float, epochs: int) -> tuple[Array, Array]:
    """Equation 4 on square layers. Returns W and V."""
    units = xs.shape[1]
    w, v = (np.zeros((units, units), np.float32, order="F") for _ in range(2))
    eta, scale, low, high = 0.25 / (0.6 * units), 1.0, np.float32(-1), np.float32(1)
    inputs, targets = np.stack([xs, ys], axis=1), np.stack([ys, xs], axis=1)
    activations = np.empty((2, units), np.float32)
    for _ in range(epochs):
        for given, wanted in zip(inputs, targets, strict=True):
            sgemv(scale, w, given[0], y=activations[0], overwrite_y=True)
            sgemv(scale, v, given[1], y=activations[1], overwrite_y=True)
            clamped = np.minimum(np.maximum(activations, low), high)
            outputs = clamped * (1.2 - 0.2 * clamped * clamped)
            errors, sums = wanted - outputs, wanted + outputs
            scale *= beta
            sger(eta / scale, errors[0], sums[1], a=w, overwrite_a=True)
            sger(eta / scale, errors[1], sums[0], a=v, overwrite_a=True)
            if scale < 1e-12:
                w *= scale
                v *= scale
                scale = 1.0
    w *= scale
    v *= scale
    return w, v


def resonate(w: Array, v: Array, x: Array) -> tuple[Array, Array]:
    """Sign dynamics until x stands still."""
    for _ in range(100):
        y = np.sign(w @ x)
        x, before = np.sign(v @ y), x
        if x.tobytes() == before.tobytes():
            break
    return x, y


def resonate_batch(w: Array, v: Array, cues: Array) -> Array:
    """The same for many cues, of which only the moving ones are computed again."""
    ys, moving, xs = np.empty((len(cues), len(w)), np.float32), np.arange(len(cues)), cues
    for _ in range(100):
        ys[moving] = y = np.sign(xs @ w.T)
        after = np.sign(y @ v.T)
        moved = (after != xs).any(axis=1)
        moving, xs = moving[moved], after[moved]
        if not len(moving):
            break
    return ys


def hebb(xs: Array) -> Array:
    w = xs.T @ xs
    np.fill_diagonal(w, 0)
    return w


def settle(w: Array, state: Array) -> Array:
    """Synchronous Hopfield updates. A zero field gives +1."""
    for _ in range(100):
        state, before = np.copysign(np.float32(1), w @ state + np.float32(0.5)), state
        if state.tobytes() == before.tobytes():
            break
    return state


def attend(keys: Array, half_norms: Array, cues: Array, sharpness: float) -> Array:
    """One step of softmax retrieval."""
    logits = cues @ keys.T
    logits -= half_norms
    logits -= logits.max(axis=-1, keepdims=True)
    logits *= sharpness
    np.exp(logits, out=logits)
    return (logits @ keys) / logits.sum(axis=-1, keepdims=True)
