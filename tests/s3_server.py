"""An S3 server on loopback that can be made to fail, and to refuse a key."""

import logging
import random
import threading
from contextlib import contextmanager

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

WRONG_KEY = "wrong-key"


class S3Server:
    def __init__(self):
        self.failing, self.failures = 0.0, 0
        self._moto, self._chance, self._one_at_a_time = create_backend_app("s3"), random.Random(0), threading.Lock()

    @contextmanager
    def running(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = make_server("127.0.0.1", 0, self, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.port}"
        finally:
            server.shutdown()

    def __call__(self, request, respond):
        if WRONG_KEY in request.get("HTTP_AUTHORIZATION", ""):
            return _refusal(respond, "403 Forbidden", "InvalidAccessKeyId")
        fault = self._chance.choice(["before", "after", "cut"]) if self._chance.random() < self.failing else None
        self.failures += bool(fault)
        if fault == "before":
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            return _refusal(respond, "503 Slow Down", "SlowDown")
        # moto is not safe for threads.
        with self._one_at_a_time:
            body = b"".join(self._moto(request, (lambda *_: None) if fault == "after" else respond))
        if fault == "after":
            return _refusal(respond, "500 Internal Server Error", "InternalError")
        return [body[: len(body) // 2] if fault == "cut" else body]


def _refusal(respond, status, code):
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
    respond(status, [("Content-Type", "application/xml"), ("Content-Length", str(len(body)))])
    return [body]
