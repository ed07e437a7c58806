"""A webhook on loopback that prints the alerts it is sent."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Printer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print("\n".join(filter(None, [f"\nAlert: {alert['title']}", alert["error"], alert["url"]])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def inbox() -> Iterator[dict[str, object]]:
    """Yields an Airflow connection to it."""
    with HTTPServer(("127.0.0.1", 0), _Printer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"conn_type": "http", "host": "127.0.0.1", "port": server.server_port}
        finally:
            server.shutdown()
