"""The real server on a loopback port."""

import http.client
import json
import re
import subprocess
from typing import NamedTuple

from .product import PATIENCE


class Response(NamedTuple):
    status: int
    body: bytes
    headers: object

    @property
    def json(self):
        return json.loads(self.body)


class HttpServer:
    def __init__(self, product):
        self.process = subprocess.Popen(
            product.argv("--http", "0"), env=product.env, cwd=product.home, stderr=subprocess.PIPE
        )
        found = next(filter(None, (re.search(r"http://\S+:(\d+)/mcp", line.decode()) for line in self.process.stderr)))
        self.url, self.port = found[0], int(found[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert b"Traceback" not in self.process.communicate(timeout=PATIENCE)[1]

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, {k: v for k, v in (headers or {}).items() if v is not None})
            response = connection.getresponse()
            return Response(response.status, response.read(), response.headers)
        finally:
            connection.close()

    def post(self, body, headers=None):
        usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        body = json.dumps(body).encode() if isinstance(body, (dict, list)) else body
        return self.request("POST", "/mcp", body, {**usual, **(headers or {})})

    def tool(self, tool, /, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        result = self.post(call).json["result"]
        assert not result["isError"], result
        return result["content"][0]["text"]
