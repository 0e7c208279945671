"""Asks Linux which process has opened a TCP connection on loopback."""

import os
import socket
import struct
from contextlib import suppress

from tools.databases import HOST

# From sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_INODE_IN_A_REPLY = struct.Struct("=84xI")


def open_files(pids: dict[str, int]) -> dict[str, str]:
    """Names the process that holds each file, by that file's name in /proc."""
    owners = {}
    for name, pid in pids.items():
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    owners[os.readlink(f"/proc/{pid}/fd/{descriptor}")] = name
    return owners


def socket_file(port: int, peer_port: int) -> str | None:
    """The name in /proc of the socket with these ports, or None if it is gone.

    /proc/net/tcp has it too, but takes so long to read that a client which keeps reconnecting would stall every proxy.
    """
    address = socket.inet_aton(HOST)
    request = (
        struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, _ANY)
        + struct.pack("!HH16s16s", port, peer_port, address, address)
        + struct.pack("=III", 0, _ANY, _ANY)
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + request)
        reply = kernel.recv(4096)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    return f"socket:[{_INODE_IN_A_REPLY.unpack_from(reply)[0]}]"
