"""Recall behind FastAPI, with the checks that FastAPI would add left out for speed."""

import os

import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from numpy_models import resonate

app = FastAPI()
stored = np.load(os.environ["PEER_WEIGHTS"])
w, v, xs = stored["w"], stored["v"], stored["xs"]


@app.post("/")
async def recall(request: Request) -> Response:
    cue = np.array(orjson.loads(await request.body())["x"], np.float32)
    x, y = resonate(w, v, cue)
    reply = {"x": x.astype(np.int8), "y": y.astype(np.int8), "id": int((xs @ cue).argmax())}
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
