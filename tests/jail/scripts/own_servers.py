"""What test suites do with sockets on their own machine."""

import asyncio, errno, http.server, os, select, signal, threading, time, urllib.request
from socket import *


def pair(family, listens_on, calls):
    server = socket(family)
    server.bind((listens_on, 0))
    server.listen()
    client = create_connection((calls, server.getsockname()[1]))
    accepted, peer = server.accept()
    assert peer[1] == client.getsockname()[1]
    # The other end learns of a close at once.
    client.close()
    assert accepted.recv(1) == b""


for family, listens_on, calls in [
    (AF_INET, "127.0.0.1", "localhost"),
    (AF_INET, "0.0.0.0", "127.0.0.1"),
    (AF_INET, "0.0.0.0", "0.0.0.0"),
    (AF_INET6, "::1", "::1"),
    (AF_INET6, "::", "127.0.0.1"),
    (AF_INET6, "::", "::ffff:127.0.0.1"),
]:
    pair(family, listens_on, calls)

# Finding a free port, waiting for a server to come up there, and starting it again.
for kind in [SOCK_DGRAM, SOCK_STREAM]:
    with socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with socket(type=kind) as again:
        again.bind(address)
for _ in range(2):
    assert socket().connect_ex(address) == errno.ECONNREFUSED
    web = http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler)
    serving = threading.Thread(target=web.handle_request)
    serving.start()
    assert urllib.request.urlopen("http://%s:%d/" % address).status == 200
    serving.join()
    web.server_close()

# Asking a second time whether a connection is made.
server = create_server(("127.0.0.1", 0), backlog=0)
client = socket()
client.setblocking(False)
assert client.connect_ex(server.getsockname()) in (0, errno.EINPROGRESS)
select.select([], [client], [])
assert client.connect_ex(server.getsockname()) in (0, errno.EISCONN)

# That server's queue is now full. A signal ends the wait, and the jail goes on meanwhile.
def stop(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, stop)
signal.setitimer(signal.ITIMER_REAL, 0.2)
other = threading.Timer(0.05, pair, (AF_INET, "127.0.0.1", "127.0.0.1"))
other.start()
try:
    socket().connect(server.getsockname())
    raise AssertionError("the queue had room")
except TimeoutError:
    other.join()

for family, host in [(AF_INET, "127.0.0.1"), (AF_INET6, "::1")]:
    server, client = socket(family, SOCK_DGRAM), socket(family, SOCK_DGRAM)
    server.bind((host, 0))
    client.connect(server.getsockname())
    os.writev(client.fileno(), [b"pi", b"ng"])
    word, peer = server.recvfrom(9)
    assert (word, peer) == (b"ping", client.getsockname())
    server.sendto(b"pong", peer)
    assert client.recv(9) == b"pong"


async def many():
    async def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    async def call(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        assert await reader.read() == b"hello"
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0, backlog=200) as server:
        await asyncio.gather(*[call(server.sockets[0].getsockname()[1]) for _ in range(150)])


asyncio.run(many())

# Sockets that are closed unused don't add up.
for _ in range(1500):
    socket().close()

for name in [os.environ.get("TMPDIR", "/tmp") + "/own%d" % os.getpid(), "\0own%d" % os.getpid()]:
    server = socket(AF_UNIX)
    server.bind(name)
    server.listen()
    client = socket(AF_UNIX)
    client.connect(name)
    client.close()
    assert server.accept()[0].recv(1) == b""
    if name[0] == "/":
        os.unlink(name)
