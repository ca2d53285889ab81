"""`run --observe` sends a device nothing but reads, from start to stop."""

import socketserver
import struct
import threading

import pytest

import steadyhand
from tests.garages import garage
from tests.stepping import step_until

READS = {3, 4}  # Modbus function codes
IDLE = {1200: 1, 1201: ord("A") << 8}  # an Alfen socket that works and has no car


class Blank(socketserver.StreamRequestHandler):
    """Notes each function code, reads as an idle charger, and acknowledges any write."""

    def handle(self):
        while len(head := self.rfile.read(7)) == 7:
            transaction, _, length, unit = struct.unpack(">HHHB", head)
            request = self.rfile.read(length - 1)
            self.server.functions.append(request[0])
            reply = request[:5]
            if request[0] in READS:
                first, count = struct.unpack(">HH", request[1:5])
                words = (IDLE.get(at, 0).to_bytes(2) for at in range(first, first + count))
                reply = bytes([request[0], 2 * count]) + b"".join(words)
            self.wfile.write(struct.pack(">HHHB", transaction, 0, len(reply) + 1, unit) + reply)


@pytest.mark.parametrize("observe", [True, False])
def test_only_a_run_that_drives_writes(observe):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Blank) as server:
        server.functions, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        device = {"profile": "alfen-eve", "at": f"tcp://127.0.0.1:{server.server_address[1]}"}
        site = garage(1, site__period="100ms", devices={"bay-1": device | {"unit": 1}})
        with site.open(real_time=True, observe=observe) as session:
            step_until(session, lambda _: len(server.functions) > 30)
        server.shutdown()
    assert (set(server.functions) <= READS) == observe


def test_a_driver_that_cannot_keep_from_writing_is_refused(tmp_path):
    (tmp_path / "d.py").write_text(
        "class D:\n"
        "    def __init__(self, plant, devices): pass\n"
        "    def start(self): raise SystemExit('it was started')\n"
    )
    site = garage(1, devices={"bay-1": {"driver": f"{tmp_path}/d.py:D"}})
    with pytest.raises(steadyhand.InputError, match="D cannot read without writing"):
        site.open(real_time=True, observe=True)
