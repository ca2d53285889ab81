"""Alfen chargers on real sockets and the real clock, written from the register map alone.

They share no code with the product. Their cars take a second to follow, and their total draw is
worked out afterwards for every instant.
"""

import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress

SAFE_A, LAG_S = 6.0, 1.0


def words(layout, *values):
    packed = struct.pack(f">{layout}", *values)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


class Alfen(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.address = f"tcp://127.0.0.1:{self.server_address[1]}"
        self.pilots = [(-LAG_S, SAFE_A)]
        """When each pilot was set."""
        self.writes = 0
        self.silent = False
        self.sockets = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def pilot_a(self):
        return self.pilots[-1][1]

    def drawn_a(self, at):
        return next(amperes for since, amperes in reversed(self.pilots) if since + LAG_S <= at)

    def reboot(self):
        self.pilots.append((time.monotonic(), SAFE_A))
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def answer(self, request):
        function, address, count = struct.unpack(">BHH", request[:5])
        if (function, address, count) == (16, 1210, 2):
            self.pilots.append((time.monotonic(), struct.unpack(">f", request[6:])[0]))
            self.writes += 1
            return request[:5]
        drawn_a, pilot_a = self.drawn_a(time.monotonic()), self.pilot_a
        blocks = {
            300: words("HQ", 3, 100),
            320: words("3f", drawn_a, drawn_a, drawn_a),
            374: words("d", 1000),
            1200: words("H10sfIffHH", 1, b"C2", pilot_a, 60, pilot_a, SAFE_A, 1, 3),
        }
        known = {start + n: word for start, run in blocks.items() for n, word in enumerate(run)}
        wanted = [known.get(address + n) for n in range(count)]
        if function != 3 or None in wanted:
            return bytes([function | 0x80, 2])
        return struct.pack(f">BB{count}H", 3, 2 * count, *wanted)


class Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.sockets.add(self.request)
        with suppress(OSError):
            while len(header := self.rfile.read(7)) == 7:
                request = self.rfile.read(int.from_bytes(header[4:6]) - 1)
                if not self.server.silent:
                    reply = self.server.answer(request)
                    self.wfile.write(header[:4] + struct.pack(">HB", len(reply) + 1, 1) + reply)
        self.server.sockets.discard(self.request)


def peak_a(chargers):
    """Return the most that they drew together, at any instant."""
    changes = [since + LAG_S for charger in chargers for since, _ in charger.pilots]
    return max(sum(charger.drawn_a(at) for charger in chargers) for at in changes)
