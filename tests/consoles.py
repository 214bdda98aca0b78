"""Runs the console as a user does, and calls it as its page does."""

import http.client
import json
import re
from typing import NamedTuple

from commands import COMMAND
from deploy.local.processes import Server, free_port

PASSWORD = "correct horse"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    data: bytes


class Console(Server):
    def __init__(self, folder, *arguments, **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        own = {"XDG_CONFIG_HOME": str(folder), "HOME": str(folder), "YARDWATCH_USERS": ""}
        command = [*COMMAND, "console", *arguments, "--port", self.port]
        super().__init__(folder, command, own | environment)

    def is_ready(self):
        return self.has_logged("Console: ")

    @property
    def first_password(self):
        return re.findall(r"password (\S+)", self.log.read_text())[-1]

    def client(self, name=None, password=PASSWORD):
        client = Client(self.port)
        if name:
            answer = client.send("POST", "/api/session", {"name": name, "password": password})
            assert answer.status == 200, answer.data
            client.headers["Cookie"] = answer.headers["Set-Cookie"].partition(";")[0]
        return client


class Client:
    def __init__(self, port):
        self._port, self.headers = port, {"Content-Type": "application/json"}

    def send(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        data = None if method == "GET" else json.dumps(body or {})
        connection.request(method, path, data, self.headers | named)
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read())
        connection.close()
        return answer

    def __call__(self, path, body=None, method=None, status=200):
        answer = self.send(method or ("GET" if body is None else "POST"), f"/api/{path}", body)
        assert answer.status == status, answer.data
        return json.loads(answer.data)
