"""The installed command and an MQTT broker, as processes that tests and benchmarks start."""

import getpass
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("steadyhand"))
PATIENCE_S = 60


def eventually(look):
    """Return the first true result of `look`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Running:
    """`steadyhand` in a folder of its own, which is its state directory too."""

    def __init__(self, folder, *arguments, environment=None):
        self.folder = Path(folder)
        with (self.folder / "out").open("w") as out, (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [COMMAND, *map(str, arguments)],
                cwd=folder,
                stdout=out,
                stderr=log,
                env=os.environ | {"STATE_DIRECTORY": str(folder)} | (environment or {}),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def output(self):
        return (self.folder / "out").read_text()

    def logged(self, pattern):
        def look():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not ended, self.log
            return found

        return eventually(look)

    def server(self, sink):
        port, token_file = self.logged(rf"{sink}: serving \S+:(\d+)/ .* in (.*)\n").groups()
        return Server(int(port), (self.folder / token_file).read_text().strip())


class Server:
    def __init__(self, port, token):
        self.port, self.token = port, token
        self.url = f"http://127.0.0.1:{port}/"
        self.authorised = {"Authorization": f"Bearer {token}"}

    def request(self, method, path, body=None, headers=None):
        """Return the response, with its `content` read and any JSON in it decoded."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_S)) as link:
            data = json.dumps(body) if isinstance(body, dict) else body
            link.request(method, path, data, headers or {})
            response = link.getresponse()
            response.content = response.read()
        if response.getheader("Content-Type") == "application/json":
            response.content = json.loads(response.content)
        return response

    def change(self, method, path, body=None):
        return self.request(method, path, body, self.authorised)

    def state(self, wanted=bool):
        """Wait for a state that is `wanted`."""

        def look():
            response = self.request("GET", "/api/state", headers=self.authorised)
            return response.status == 200 and wanted(response.content) and response.content

        return eventually(look)


class Mosquitto:
    """A broker on a free port of loopback."""

    def __init__(self, program, folder, settings="allow_anonymous true"):
        self.port = free_port()
        config = Path(folder, "mosquitto.conf")
        config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self._line = [program, "-c", config]

    def __enter__(self):
        self._process = subprocess.Popen(self._line, stderr=subprocess.DEVNULL)
        eventually(self._is_listening)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False
