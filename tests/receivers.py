"""A webhook's receiver, which checks signatures by the specification and not with the library."""

import base64
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = bytes(range(32))
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, headers = self.rfile.read(int(self.headers["Content-Length"])), self.headers
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        expected = "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        fresh = abs(int(headers["webhook-timestamp"]) - time.time()) < 300
        if genuine := fresh and headers["webhook-signature"] == expected:
            self.server.heard.append(json.loads(body))
        self.send_response(self.server.status if genuine else 401)
        self.send_header("Location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


class Hook(ThreadingHTTPServer):
    def __init__(self, status=200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.heard, self.url = status, [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def ids(self):
        return [alert["id"] for alert in self.heard]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
