"""The floor of the first picture: Python imports the named modules, then serves an empty canvas."""

import argparse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

_PAGE = b"<!doctype html><link rel=icon href=data:,><canvas></canvas>"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(_PAGE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("modules", nargs="*")
    parser.add_argument("--host")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    for name in options.modules:
        import_module(name)
    ThreadingHTTPServer((options.host, options.port), _Handler).serve_forever()
