"""The library beside NumPy, BLAS and the Python packages."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import numpy_features
from bamnet import BAM
from harness import Array, Json, Row, agree, in_turn, library, listed, median_time, noisy, pairs, random, signs
from hopfieldkit import HopfieldNetwork as KitNetwork
from hopfieldnetwork import HopfieldNetwork
from numpy_models import attend, hebb, resonate, resonate_batch, settle, train_bhm

Recall = Callable[[Array], Array]
Store = Callable[[Array, Array], Recall]
BETA = 0.99


def each(recall: Recall, cues: Array) -> list[Array]:
    return [recall(cue) for cue in cues]


def recalls(cues: Array, **options: Json) -> list[Json]:
    return [{"recall": {"x": cue, **options}} for cue in listed(cues)]


def batch(cues: Array, **options: Json) -> Json:
    return {"batch": {"cues": [{"x": cue} for cue in listed(cues)], **options}}


def train_and_recall(xs: Array, ys: Array, epochs: int) -> tuple[Array, Array, Array]:
    w, v = train_bhm(xs, ys, BETA, epochs)
    return w, v, resonate(w, v, xs[-1])[1]


def agree_on_weights(reply: Json, w: Array, xs: Array, ys: Array) -> None:
    """Compares the recall of the last pair, and its strength, which sums over all of W."""
    agree("BHM training", reply["match"]["strength"], (np.clip(w @ xs[-1], -1, 1) * ys[-1]).mean())


def bhm_size(units: int, count: int, target: float) -> Iterator[Row]:
    xs, ys = signs(count, units), signs(count, units)
    settings, size = {"x": units, "y": units, "beta": BETA}, f"{units} units"
    train = {"train": {"pairs": pairs(xs, ys), "epochs": 15, "order": "given"}}
    ours = library(settings, [train, *recalls(xs[-1:], dynamics="sign")])
    seconds, (w, v, y) = median_time(lambda: train_and_recall(xs, ys, 15))
    agree("BHM training", ours["replies"][1]["y"], y)
    agree_on_weights(ours["replies"][1], w, xs, ys)
    trials = 15 * count
    yield Row("BHM trial, library", size, ours["seconds"] / trials, "BLAS", seconds / trials, target)
    if units < 256:
        return

    cues = noisy(xs, 1000)
    ours = library(settings, recalls(cues[:100], dynamics="sign"), [train])
    seconds, theirs = median_time(lambda: each(lambda cue: resonate(w, v, cue)[1], cues[:100]))
    agree("BHM recall", [reply["y"] for reply in ours["replies"]], theirs, 0.99)
    yield Row("BHM recall, library", size, ours["seconds"] / 100, "NumPy", seconds / 100, 2)

    # A write that changes nothing empties the caches, so each batch pays for filling them.
    ours = library(settings, [{"decay": {"trials": 0}}, batch(cues, dynamics="sign")], [train])
    seconds, theirs = median_time(lambda: resonate_batch(w, v, cues))
    agree("BHM batch", [reply["y"] for reply in ours["replies"][1]["results"]], theirs, 0.99)
    yield Row("BHM cue in a batch of 1,000, library", size, ours["seconds"] / 1000, "NumPy", seconds / 1000, 2)


def bhm() -> Iterator[Row]:
    for units, count, target in [(49, 5, 20), (256, 25, 6), (1024, 100, 4), (4096, 100, 10)]:
        yield from bhm_size(units, count, target)


def features_size(units: int, count: int, width: int) -> Iterator[Row]:
    xs, ys, r = signs(count, units), signs(count, units), numpy_features.projections(units, width)
    settings, size = {"x": units, "y": units, "beta": 0.999, "features": width}, f"{units} units, {width} features"
    train = {"train": {"pairs": pairs(xs, ys), "epochs": 15, "order": "given"}}
    ours = library(settings, [train, *recalls(xs[-1:], dynamics="sign")])
    seconds, (w, v) = median_time(lambda: numpy_features.train(r, xs, ys, 0.999, 15))
    agree_on_weights(ours["replies"][1], w, numpy_features.phi(r, xs), ys)
    yield Row("BHM trial, library", size, ours["seconds"] / 15 / count, "BLAS", seconds / 15 / count, 2)

    cues, recall = noisy(xs, 1000), partial(numpy_features.resonate, r, w, v)
    ours = library(settings, recalls(cues[:100], dynamics="sign"), [train])
    seconds, theirs = median_time(lambda: each(lambda cue: recall(cue[None])[0], cues[:100]))
    agree("BHM recall with features", [reply["y"] for reply in ours["replies"]], theirs, 0.99)
    yield Row("BHM recall, library", size, ours["seconds"] / 100, "NumPy", seconds / 100, 2)

    ours = library(settings, [batch(cues, dynamics="sign")], [train])
    seconds, theirs = median_time(lambda: recall(cues))
    agree("BHM batch with features", [reply["y"] for reply in ours["replies"][0]["results"]], theirs, 0.99)
    yield Row("BHM cue in a batch of 1,000, library", size, ours["seconds"] / 1000, "NumPy", seconds / 1000, 2)


def features() -> Iterator[Row]:
    for units, count, width in [(49, 26, 2048), (256, 100, 8192)]:
        yield from features_size(units, count, width)


def numpy_hopfield(xs: Array, _: Array) -> Recall:
    return partial(settle, hebb(xs))


def hopfieldnetwork(xs: Array, _: Array) -> Recall:
    network = HopfieldNetwork(N=xs.shape[1])
    network.train_pattern(xs.T)

    def recall(cue: Array) -> Array:
        network.set_initial_neurons_state(cue.copy())
        network.update_neurons(0, "sync", run_max=True)
        return np.asarray(network.S)

    return recall


def hopfieldkit(xs: Array, _: Array) -> Recall:
    network = KitNetwork(xs.shape[1]).fit(xs)
    return lambda cue: np.asarray(network.recall(cue, order="sequential"))


def numpy_kosko(xs: Array, ys: Array) -> Recall:
    w = ys.T @ xs
    return lambda cue: resonate(w, w.T, cue)[1]


def bamnet(xs: Array, ys: Array) -> Recall:
    """It has single passes only, so the loop to resonance is added here."""
    network = BAM()
    network.train(xs, ys)

    def recall(x: Array) -> Array:
        for _ in range(100):
            y = network.recall_Y(x)
            x, before = network.recall_X(y), x
            if np.array_equal(x, before):
                break
        return np.asarray(y)

    return recall


def classical_size(model: str, units: int) -> Iterator[Row]:
    xs, ys = signs(round(units * 0.07), units), signs(round(units * 0.07), units)
    cues, size = noisy(xs, 50), f"{units} units"
    is_auto = model == "hopfield"
    settings = {"model": model, "x": units} | ({} if is_auto else {"y": units})
    options = {"dynamics": "sync"} if is_auto else {}
    train = {"train": {"pairs": pairs(xs, None if is_auto else ys)}}
    stored = library(settings, [train, *recalls(cues[:1], **options)])["seconds"]
    recalled = library(settings, recalls(cues, **options), [train])

    def time_peer(store: Store) -> tuple[float, float, str]:
        recall_seconds, theirs = median_time(partial(each, store(xs, ys), cues))
        # Peers differ on a zero field, which small layers sometimes meet.
        agree(store.__name__, [reply["x" if is_auto else "y"] for reply in recalled["replies"]], theirs, 0.9)
        name = "NumPy" if store.__name__.startswith("numpy") else store.__name__
        return median_time(lambda: store(xs, ys)(cues[0]))[0], recall_seconds / len(cues), name

    groups: list[list[Store]] = (
        [[hopfieldnetwork, hopfieldkit], [numpy_hopfield]] if is_auto else [[bamnet], [numpy_kosko]]
    )
    for stores, target in zip(groups, [10, 2], strict=True):
        timings = [time_peer(store) for store in stores]
        seconds, _, name = min(timings)
        yield Row(f"{model.title()} store and one recall, library", size, stored, name, seconds, target)
        _, seconds, name = min(timings, key=lambda timing: timing[1])
        yield Row(f"{model.title()} recall, library", size, recalled["seconds"] / len(cues), name, seconds, target)


def classical() -> Iterator[Row]:
    for model in ["hopfield", "kosko"]:
        for units in [49, 256, 1024]:
            yield from classical_size(model, units)


def modern_size(kind: str, count: int) -> Iterator[Row]:
    keys = signs(count, 384)
    if kind == "real":
        keys = (keys * random.integers(1, 129, keys.shape) / 128).astype(np.float32)
    cues, half_norms = noisy(keys, 200), (keys * keys).sum(axis=1) / 2
    settings, setup = {"model": "modern", "x": {"kind": kind, "size": 384}}, [{"train": {"pairs": pairs(keys)}}]
    size, target = f"{count:,} items", 2 if kind == "bipolar" else 1

    def recall(cues: Array) -> Array:
        return attend(keys, half_norms, cues, 1e4)

    ours = library(settings, recalls(cues[:20]), setup)
    seconds, theirs = median_time(lambda: each(recall, cues[:20]))
    agree("modern", [reply["x"] for reply in ours["replies"]], theirs)
    yield Row(f"Modern recall, {kind}, library", size, ours["seconds"] / 20, "NumPy", seconds / 20, target)
    ours = library(settings, [batch(cues)], setup)
    seconds, theirs = median_time(lambda: recall(cues))
    agree("modern batch", [reply["x"] for reply in ours["replies"][0]["results"]], theirs)
    yield Row(
        f"Modern cue in a batch of 200, {kind}, library", size, ours["seconds"] / 200, "NumPy", seconds / 200, target
    )


def modern() -> Iterator[Row]:
    for kind in ["bipolar", "real"]:
        for count in [1000, 10_000, 100_000]:
            yield from modern_size(kind, count)


def seconds_on(cores: int, settings: Json, timed: list[Json], setup: list[Json] | None) -> float:
    return float(library(settings, timed, setup, cores)["seconds"])


def cores() -> Iterator[Row]:
    xs, ys = signs(100, 2048), signs(100, 2048)
    settings, train = {"x": 2048, "y": 2048, "beta": BETA}, {"train": {"pairs": pairs(xs, ys), "epochs": 15}}
    for work, timed, setup in [
        ("Training 1,500 trials", [train], None),
        ("A batch of 2,000 cues", [batch(noisy(xs, 2000))], [train]),
    ]:
        two, one = in_turn(*(partial(seconds_on, cores, settings, timed, setup) for cores in [2, 1]))
        yield Row(f"{work} on two cores", "2048 units", two, "one core", one, 1.7)
