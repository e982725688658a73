import json
import multiprocessing
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from recency import Client, Problem
from safetensors import safe_open

XS, YS = np.random.default_rng(1).choice([-1, 1], size=(2, 6, 64))


@pytest.fixture
def patterns(client):
    memory = client.create(x=64, y=64)
    memory.train(
        {"x": x, "y": y, "id": f"p{n}", "payload": {"n": n}} for n, (x, y) in enumerate(zip(XS, YS, strict=True))
    )
    return memory


@pytest.mark.parametrize("page", ["clients/python/README.md", "docs/agents.md"])
def test_the_documented_examples_run(client, page):
    text = (Path(__file__).parents[3] / page).read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert client.memory("rooms").info().half_life == 50


def test_arrays_get_arrays_and_lists_get_lists(patterns):
    reply = patterns.recall(XS[2], top_k=2, trace=True)
    for array in (reply.y, reply.match.y, reply.candidates[0].y, patterns.item("p2", arrays=True).y):
        assert isinstance(array, np.ndarray)
        assert np.array_equal(array, YS[2])
    assert (reply.attractor.kind, reply.stopped, reply.trace[0].y.shape) == ("stored", "stable", (64,))
    assert patterns.recall(XS[2].tolist()).y == YS[2].tolist()
    assert patterns.recall(y=YS[2], arrays=False).x == XS[2].tolist()
    assert [reply.match.id for reply in patterns.recall_batch(XS)] == [f"p{n}" for n in range(6)]
    assert np.array_equal([reply.x for reply in patterns.recall_batch(y=YS)], XS)


@pytest.mark.parametrize(
    "cue",
    [
        *(XS[0].astype(dtype) for dtype in ("i1", "f2", "f4", ">f8", ">i4", object)),
        XS[0] > 0,
        np.asfortranarray(XS)[0],
        XS[0].reshape(8, 8),
        list(XS[0]),
        tuple(XS[0].tolist()),
        np.where(np.arange(64) < 9, np.nan, XS[0]),
        np.ma.array(np.where(np.arange(64) < 9, -XS[0], XS[0]), mask=np.arange(64) < 9),
    ],
)
def test_any_array_is_a_cue(patterns, cue):
    match = patterns.recall(cue).match
    assert (match.id, match.similarity) == ("p0", pytest.approx(1))


def test_embeddings_come_back_exactly(client):
    vectors = np.random.default_rng(2).normal(size=(5, 384)).astype(np.float32)
    memory = client.create(x={"kind": "embedding", "size": 384}, model="modern")
    memory.train(vectors)
    assert np.array_equal(memory.recall(vectors[3] * 2).match.x.astype(np.float32), vectors[3])


def test_mistakes_are_not_sent(client, rooms, patterns):
    for mistake in (lambda: rooms.train("kettle"), lambda: rooms.recall_batch({"a": 1}), rooms.recall):
        with pytest.raises(TypeError):
            mistake()
    for cue in (np.full(64, np.inf), [float("-inf")] * 64):
        with pytest.raises(ValueError, match="infinite"):
            patterns.recall(cue)
    for name in ("", ".", ".."):
        with pytest.raises(ValueError, match="name"):
            client.memory(name)
    with pytest.raises(ValueError, match="control character"):
        rooms.with_idempotency_key("a\r\nb: c").reset()


@pytest.mark.parametrize("id", [".", "..", "a/b", "../..", "100% ?#&+=", "%2F", "né 日本\n\t"])
def test_an_id_is_any_text(rooms, id):
    rooms.train([{"x": "kettle", "y": "kitchen", "id": id}, {"x": "ladder", "y": "shed", "id": "other"}])
    assert rooms.item(id).y == "kitchen"
    assert rooms.forget(id) == []
    assert [item.id for item in rooms.items()] == ["other"]


def test_each_write_says_what_it_cost(client):
    # One pattern alone gives fields of 7, so at this bias a needs the help of b.
    a, b = [1] * 8, [1] * 7 + [-1]
    leaning = client.create(model="hopfield", x=8, bias=[8] * 7 + [-2])
    leaning.train([{"id": "a", "x": a}, {"id": "b", "x": b}])
    assert leaning.decay(1, beta=0.99).lost == []
    assert leaning.forget("b") == ["a"]

    fading = client.create(model="hopfield", x=8, bias=5)
    assert fading.remember(a, id="a").lost == []
    assert fading.decay(1, beta=0.6).lost == ["a"]

    opposed = client.create(x=8, y=8)
    opposed.remember(a, a, id="a")
    assert opposed.remember([-1] * 8, b).lost == ["a"]


def test_a_memorys_life(client, rooms):
    first = rooms.remember("kettle", "kitchen")
    assert rooms.remember("kettle", "shed").replaced == [first.id]
    assert rooms.decay(50).items == 1
    assert rooms.recall("kettle").match.retention == pytest.approx(0.5)
    lasting = client.create("lasting", x="text", y="text", model="modern")
    assert [pair.learned for pair in rooms.consolidate(lasting).pairs] == [True]
    assert rooms.reset().items == 0
    assert rooms.recall("kettle").match is None
    assert lasting.recall("kettle").match.y == "shed"
    lasting.delete()
    assert "lasting" not in [info.name for info in client.memories()]


def test_items_come_from_every_page(client):
    memory = client.create(x="record", model="modern")
    memory.train({"x": {"n": n}} for n in range(2100))
    assert [item.x["n"] for item in memory.items()] == list(reversed(range(2100)))


def test_evaluate(patterns):
    clean, ruined = patterns.evaluate(flips=[0, 32], repeats=30)
    assert (clean.flips, clean.exact, ruined.matched) == (0, 1, 0)


def test_safetensors_opens_a_snapshot(client, patterns, tmp_path):
    path = tmp_path / "patterns.safetensors"
    path.write_bytes(patterns.snapshot())
    weights = patterns.weights()
    with safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["recency"])["settings"]["model"] == "bhm"
        assert np.array_equal(np.sign(XS @ file.get_tensor("w_transposed")), YS)
        assert np.allclose(file.get_tensor("w_transposed").T, weights.w, atol=1e-6)
        assert np.allclose(file.get_tensor("v_transposed").T, weights.v, atol=1e-6)
        for side, patterns_sent in [("x", XS), ("y", YS)]:
            bits = np.unpackbits(file.get_tensor(side), axis=1, count=patterns_sent.shape[1])
            assert np.array_equal(np.where(bits, 1, -1), patterns_sent)
        items = [json.loads(line) for line in file.get_tensor("items").tobytes().splitlines()]
    assert [(item["id"], item["payload"]) for item in items] == [(f"p{n}", {"n": n}) for n in range(6)]
    assert client.import_snapshot("copy", path.read_bytes()).recall(XS[1]) == patterns.recall(XS[1])


def test_refusals_are_problems(client, patterns):
    with pytest.raises(Problem, match="/pairs/1/x") as refusal:
        patterns.train([(XS[0], YS[0]), (XS[1][:5], YS[1])])
    assert pickle.loads(pickle.dumps(refusal.value)).code == "invalid_field"
    with pytest.raises(Problem, match="401 unauthorized"):
        Client(api_key="wrong").memory(patterns.name).info()
    with pytest.raises(Problem, match="413 too_large"):
        patterns.remember(XS[0], YS[0], payload="a" * (65 << 20))
    assert patterns.info().revision == 1


def recalls_its_own(memory, n):
    return all(memory.recall(XS[n]).match.id == f"p{n}" for _ in range(100))


def test_threads_share_a_client(patterns):
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda n: recalls_its_own(patterns, n), range(6)))


def test_forks_share_a_client(patterns):
    def work(n):
        assert recalls_its_own(patterns, n)

    forks = [multiprocessing.get_context("fork").Process(target=work, args=(n,), daemon=True) for n in range(3)]
    for fork in forks:
        fork.start()
    for fork in forks:
        fork.join(60)
    assert [fork.exitcode for fork in forks] == [0, 0, 0]
