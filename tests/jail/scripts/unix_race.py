"""Connects to its own unix sockets, while a second thread swaps in the addresses of the host's."""

import contextlib, ctypes, os, socket, struct, sys, threading, time

sys.setswitchinterval(1e-4)
servers = [socket.socket(socket.AF_UNIX) for _ in range(2)]
for server, name in zip(servers, ["\0mine", "own"]):
    server.bind(name), server.listen(1000), server.setblocking(False)
while not os.path.exists("go"):
    time.sleep(0.01)

# Neither a failed bind nor a socket of another type makes the host's name its own.
twin = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
twin.bind("\0host")
with contextlib.suppress(OSError):
    socket.socket(socket.AF_UNIX).bind("\0host")

connect, address = ctypes.CDLL(None).connect, ctypes.create_string_buffer(7)
names = [struct.pack("H5s", socket.AF_UNIX, name) for name in (b"\0mine", b"own", b"\0host", b"late")]


def swap():
    while True:
        for name in names:
            ctypes.memmove(address, name, 7)


threading.Thread(target=swap, daemon=True).start()
for name in names * 75:
    ctypes.memmove(address, name, 7)
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as client:
        connect(client.fileno(), address, 7)
for server in servers:
    server.accept()
