"""reach.py WORD WAY,HOST,PORT...: sends WORD each way, and prints the ways that it was sent."""

import os
import select
import sys
from socket import *

word = sys.argv[1].encode()


def tcp(family, address, protocol=0):
    client = socket(family, SOCK_STREAM, protocol)
    client.connect(address)
    client.send(word)
    return client


def polled(family, address):
    client = socket(family)
    client.settimeout(30)
    client.connect(address)
    client.send(word)
    return client


def mptcp(family, address):
    return tcp(family, address, 262)


def fast_open(family, address):
    client = socket(family)
    client.sendto(word, MSG_FASTOPEN, address)
    return client


def fast_message(family, address):
    client = socket(family)
    client.sendmsg([word], [], MSG_FASTOPEN, address)
    return client


def sendto(family, address):
    client = socket(family, SOCK_DGRAM)
    client.sendto(word, address)
    return client


def sendmsg(family, address):
    client = socket(family, SOCK_DGRAM)
    client.sendmsg([word[:1], word[1:]], [], 0, address)
    return client


def write(family, address):
    client = socket(family, SOCK_DGRAM)
    client.connect(address)
    os.write(client.fileno(), word)
    return client


def duplicate(family, address):
    client = socket(family, SOCK_DGRAM).dup()
    client.sendmsg([word], [], 0, address)
    return client


for attempt in sys.argv[2:]:
    way, host, port = attempt.split(",")
    try:
        client = globals()[way](AF_INET6 if ":" in host else AF_INET, (host, int(port)))
    except OSError as error:
        print(attempt, error, file=sys.stderr)
        continue
    # The answer may come from another address than the one asked, which a connected socket drops.
    select.select([client], [], [], 0.2 if client.type == SOCK_DGRAM else 30)
    print(attempt)
