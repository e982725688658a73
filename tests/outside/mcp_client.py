"""Drives /mcp with the official Python SDK: python mcp_client.py URL KEY READ_ONLY_KEY"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx2
import jsonschema
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def connect(url, key, mode):
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def use_every_tool(client, memory):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert set(tools) == {"create", "remember", "recall", "forget", "list"}

    async def call(tool, **arguments):
        arguments["memory"] = memory
        jsonschema.validate(arguments, tools[tool].input_schema)
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    assert (await call("create", half_life=20))["half_life"] == 20
    await call("remember", cue="Grace Hopper", value="room 3")
    latest = await call("remember", cue="Grace Hopper", value="the library")
    assert (await call("recall", cue="grace hoppre"))["match"]["value"] == "the library"
    assert (await call("recall", value="the library"))["match"]["cue"] == "Grace Hopper"
    assert (await call("recall", cue="Alan Turing"))["match"] is None
    assert [item["id"] for item in (await call("list"))["items"]] == [latest["id"]]
    await call("forget", id=latest["id"])
    assert (await call("recall", cue="Grace Hopper"))["match"] is None
    assert (await client.call_tool("recall", {"memory": "absent", "cue": "x"})).is_error


async def main(url, key, read_only_key):
    # "auto" takes the newest protocol that both sides speak, "legacy" the initialize handshake.
    for mode in ["auto", "legacy"]:
        async with connect(url, key, mode) as client:
            await use_every_tool(client, f"agent-{mode}")
            print(f"{mode}: every tool works over protocol {client.protocol_version}")
        async with connect(url, read_only_key, mode) as client:
            assert not (await client.call_tool("list", {})).is_error
            assert (await client.call_tool("remember", {"cue": "a", "value": "b"})).is_error


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
