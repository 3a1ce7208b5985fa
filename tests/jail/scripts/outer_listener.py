"""Runs its arguments under a seccomp filter that has a listener, as some sandboxes do."""

import ctypes, platform, struct, subprocess, sys

libc = ctypes.CDLL(None)
allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
program = struct.pack("HP", 1, ctypes.addressof(allow_all))
seccomp = {"x86_64": 317, "aarch64": 277}[platform.machine()]
NO_NEW_PRIVS, SET_FILTER, NEW_LISTENER = 38, 1, 8
assert libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert libc.syscall(seccomp, SET_FILTER, NEW_LISTENER, program) > 0
sys.exit(subprocess.call(sys.argv[1:]))
