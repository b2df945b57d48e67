"""An HTTPS proxy on loopback that puts a server under a path, as a university's would."""

import http.client
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/music/study/"


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(PREFIX):
            self.send_error(404)
            return
        path = "/" + self.path.removeprefix(PREFIX)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as line:
            try:
                line.request(self.command, path, body, headers)
                response = line.getresponse()
            except OSError:
                self.send_error(502)
                return
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())

    do_GET = do_POST = forward

    def log_message(self, *_):
        """It keeps no access log."""


@contextmanager
def https_proxy(upstream):
    """Gives the address at which the server on the port `upstream` can be reached."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.upstream = upstream
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}"
        finally:
            server.shutdown()
