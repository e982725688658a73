"""The tests need a server at RECENCY_URL that was started with RECENCY_API_KEY."""

import pytest
from recency import Client


@pytest.fixture
def client():
    with Client() as client:
        before = {info.name for info in client.memories()}
        yield client
        for name in {info.name for info in client.memories()} - before:
            client.memory(name).delete()


@pytest.fixture
def rooms(client):
    return client.create(x="text", y="text", half_life=50)
