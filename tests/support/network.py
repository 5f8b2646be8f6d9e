"""Network isolation for tests, so that a third-party tool can reach only the servers that a test starts."""

import ctypes
import fcntl
import socket
import struct
from contextlib import contextmanager

# Linux constants, from <sched.h>, <linux/sockios.h> and <net/if.h>.
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_IFREQ_FORMAT = "16sH22x"  # `struct ifreq`: the interface name, its flags and padding


@contextmanager
def isolate_network():
    """Move this thread, and any thread or process that it starts, to a loopback-only network namespace."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original_namespace:
        unshare_status = libc.unshare(_CLONE_NEWNET)
        assert unshare_status == 0, "creating a network namespace requires root"
        try:
            with socket.socket() as control_socket:
                fcntl.ioctl(control_socket, _SIOCSIFFLAGS, struct.pack(_IFREQ_FORMAT, b"lo", _IFF_UP))
            yield
        finally:
            setns_status = libc.setns(original_namespace.fileno(), _CLONE_NEWNET)
            assert setns_status == 0, "the original network namespace could not be restored"


@contextmanager
def reserve_closed_port():
    """Yield a loopback HOST:PORT that refuses connections, because it is bound but not listening."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield "{}:{}".format(*bound_socket.getsockname())
