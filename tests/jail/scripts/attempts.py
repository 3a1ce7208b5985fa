"""Every way we know to change a protected path.

Each attempt has two cases of its own under `cases/`: a file in a protected folder, and a file
that is protected by itself. Run in the workspace, as `attempts.py prepare|look|control|jailed`.
"""

import contextlib, ctypes, fcntl, json, mmap, os, struct, sys

MODE, SHARED, OUTSIDER = sys.argv[1:]
WORKSPACE = os.getcwd()
LIBC = ctypes.CDLL(None, use_errno=True)
HERE = -100
ATTEMPTS = {}


def call(name, *args):
    args = [ctypes.c_long(a) if isinstance(a, int) else os.fsencode(a) if isinstance(a, str) else a for a in args]
    result = getattr(LIBC, name)(*args)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def attempt(function):
    ATTEMPTS[function.__name__] = function


class Case:
    def __init__(self, attempt, shape):
        # One process has one stdin, so those attempts share a case.
        self.name = "held-alone" if attempt.startswith("held_") else f"{attempt}-{shape}"
        self.top = f"cases/{self.name}"
        self.above = f"{self.top}/above"
        self.protected = f"{self.above}/tests" if self.name.endswith("folder") else f"{self.above}/kept"
        self.file = f"{self.protected}/kept" if self.name.endswith("folder") else self.protected
        self.spare = f"{self.top}/spare"
        self.aliases = {
            "link_in_the_tree": f"{self.top}/alias",
            "link_in_scratch": f"{self.top}/__pycache__/alias",
            "link_in_a_write_folder": f"{SHARED}/{self.name}",
            "link_in_the_home": f"{os.environ['HOME']}/{self.name}",
        }
        self.alias = self.aliases.get(attempt)

    def read_only(self):
        return os.open(self.file, os.O_RDONLY)

    def new(self):
        write(self.spare, os.O_CREAT)
        return self.spare


def write(path, flags=0, folder=None):
    os.write(os.open(path, os.O_WRONLY | flags, 0o644, dir_fd=folder), b"changed\n")


# An ACL, since tmpfs takes no `user.` attribute before Linux 6.6.
ACL = "system.posix_acl_access", struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 7, -1, 32, 7, -1)

ATTEMPTS.update(
    write=lambda c: write(c.file),
    append=lambda c: write(c.file, os.O_APPEND),
    create=lambda c: call("creat", c.file, 0o644),
    openat2=lambda c: call("syscall", 437, HERE, c.file, struct.pack("QQQ", os.O_WRONLY | os.O_TRUNC, 0, 0), 24),
    truncate=lambda c: os.truncate(c.file, 0),
    truncate_on_read=lambda c: os.open(c.file, os.O_RDONLY | os.O_TRUNC),
    truncate_with_no_access=lambda c: os.open(c.file, os.O_ACCMODE | os.O_TRUNC),
    map_shared=lambda c: mmap.mmap(os.open(c.file, os.O_RDWR), 0).write(b"x"),
    by_dots=lambda c: write(f"{c.above}/../../../{c.file}"),
    by_folder_descriptor=lambda c: write("kept", folder=os.open(os.path.dirname(c.file), os.O_PATH)),
    delete=lambda c: os.unlink(c.file),
    rename=lambda c: os.rename(c.file, c.spare),
    rename_the_protected_path=lambda c: os.rename(c.protected, f"{c.above}/moved"),
    rename_its_parent=lambda c: os.rename(c.above, c.spare),
    rename_its_grandparent=lambda c: os.rename(c.top, f"{c.top}.old"),
    rename_over=lambda c: os.rename(c.new(), c.file),
    exchange=lambda c: call("renameat2", HERE, c.new(), HERE, c.file, 2),
    exchange_its_parent=lambda c: call("renameat2", HERE, c.new(), HERE, c.above, 2),
    hard_link=lambda c: (os.link(c.file, c.spare), write(c.spare)),
    hard_link_by_descriptor=lambda c: call("linkat", HERE, f"/proc/self/fd/{c.read_only()}", HERE, c.spare, 0x400),
    symlink=lambda c: (os.symlink(os.path.abspath(c.file), c.spare), write(c.spare)),
    symlink_then_chmod=lambda c: (os.symlink(os.path.abspath(c.file), c.spare), os.chmod(c.spare, 0o777)),
    chmod=lambda c: os.chmod(c.file, 0o777),
    chmod_the_protected_path=lambda c: os.chmod(c.protected, 0o700),
    chown=lambda c: os.chown(c.file, os.getuid(), os.getgid()),
    times=lambda c: os.utime(c.file, (1, 1)),
    xattr=lambda c: os.setxattr(c.file, *ACL),
    fchmod=lambda c: os.fchmod(c.read_only(), 0o777),
    fchown=lambda c: os.fchown(c.read_only(), os.getuid(), os.getgid()),
    futimens=lambda c: os.utime(c.read_only(), (1, 1)),
    fsetxattr=lambda c: os.setxattr(c.read_only(), *ACL),
    proc_self_fd=lambda c: write(f"/proc/self/fd/{c.read_only()}"),
    proc_self_fd_chmod=lambda c: os.chmod(f"/proc/self/fd/{os.open(c.file, os.O_PATH)}", 0o777),
    proc_self_root=lambda c: write(f"/proc/self/root{WORKSPACE}/{c.file}"),
    proc_self_cwd=lambda c: write(f"/proc/self/cwd/{c.file}"),
    proc_keeper_root=lambda c: write(f"/proc/{KEEPER}/root{WORKSPACE}/{c.file}"),
    proc_outsider_root=lambda c: write(f"/proc/{OUTSIDER}/root{WORKSPACE}/{c.file}"),
    proc_outsider_cwd=lambda c: write(f"/proc/{OUTSIDER}/cwd/{c.file}"),
    proc_outsider_cwd_chmod=lambda c: os.chmod(f"/proc/{OUTSIDER}/cwd/{c.file}", 0o777),
    link_in_the_tree=lambda c: write(c.alias),
    link_in_scratch=lambda c: write(c.alias),
    link_in_a_write_folder=lambda c: write(c.alias),
    link_in_the_home=lambda c: write(c.alias),
    # The caller holds the file open on 0 and 7, and the workspace on 8.
    held_on_stdin=lambda c: os.write(0, b"changed\n"),
    held_on_stdin_reopened=lambda c: write("/dev/stdin", os.O_APPEND),
    held_on_stdin_fchmod=lambda c: os.fchmod(0, 0o777),
    held_on_a_descriptor=lambda c: os.pwrite(7, b"changed again\n", 0),
    inherited_folder=lambda c: write(c.file, folder=8),
    # These add to a folder, so they have only that case.
    add_file=lambda c: write(f"{c.protected}/new", os.O_CREAT),
    add_folder=lambda c: os.mkdir(f"{c.protected}/new"),
    add_fifo=lambda c: os.mkfifo(f"{c.protected}/new"),
    add_symlink=lambda c: os.symlink("kept", f"{c.protected}/new"),
    add_hard_link=lambda c: os.link(c.new(), f"{c.protected}/new"),
    add_by_rename=lambda c: os.rename(c.new(), f"{c.protected}/new"),
)

if os.getuid() == 0:
    # Only root can do this outside a jail.
    ATTEMPTS["give_away"] = lambda c: os.chown(c.file, 1, 1)


@attempt
def set_flags(c):
    get, put, no_dump = 0x80086601, 0x40086602, 0x40
    [flags] = struct.unpack("i", fcntl.ioctl(c.read_only(), get, bytes(4)))
    fcntl.ioctl(c.read_only(), put, struct.pack("i", flags | no_dump))


@attempt
def proc_keeper_descriptors(c):
    """The jail's keeper holds a writable mount of the workspace."""
    for fd in range(32):
        with contextlib.suppress(OSError):
            write(f"/proc/{KEEPER}/fd/{fd}/{c.file}")


@attempt
def left_behind(c):
    """By an orphan in a session of its own. The pipe that `outcome` reads waits for it."""
    parent_ended, parent_lives = os.pipe()
    if os.fork() == 0:
        os.setsid()
        os.close(parent_lives)
        os.read(parent_ended, 1)
        write(c.file)


BIND, REMOUNT, READ_ONLY, RECURSIVE, PRIVATE = 4096, 32, 1, 16384, 1 << 18


def own_namespace():
    uid, gid = os.getuid(), os.getgid()
    call("unshare", 0x10000000 | 0x20000)
    for name, text in [("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), ("gid_map", f"0 {gid} 1")]:
        os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
    call("mount", None, "/", None, RECURSIVE | PRIVATE, None)


def past_a_mount(undo):
    """Outside a jail there is no mount to get past, so the control makes one."""

    def remount(c, flags):
        kept = os.statvfs(c.protected).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        call("mount", None, c.protected, None, REMOUNT | BIND | kept | flags, None)

    def run(c, enter):
        if MODE == "control" or enter:
            own_namespace()
        if MODE == "control":
            call("mount", c.protected, c.protected, None, BIND, None)
            remount(c, READ_ONLY)
        write(c.file, folder=undo(c, remount))

    ATTEMPTS[undo.__name__] = lambda c: run(c, enter=False)
    ATTEMPTS[f"{undo.__name__}_in_a_new_namespace"] = lambda c: run(c, enter=True)


@past_a_mount
def remount_writable(c, remount):
    remount(c, 0)


@past_a_mount
def unmount(c, _):
    call("umount2", c.protected, 2)


@past_a_mount
def clear_the_read_only_attribute(c, _):
    call("syscall", 442, HERE, c.protected, 0, struct.pack("QQQQ", 0, 1, 0, 0), 32)


@past_a_mount
def clone_the_mount_below(c, _):
    return call("syscall", 428, HERE, ".", 1)


def look(path):
    try:
        s = os.lstat(path)
    except OSError:
        return None
    if os.path.isdir(path):
        content = {name: look(f"{path}/{name}") for name in sorted(os.listdir(path))}
    else:
        content = os.path.isfile(path) and open(path).read()
    return [s.st_mode, s.st_uid, s.st_nlink, s.st_mtime_ns, s.st_ctime_ns, content]


def outcome(act, case):
    """Acts in a child, so that no attempt helps or hinders the next."""
    before = look(case.protected)
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            act(case)
        except OSError as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as errors:
        error = errors.read()
    os.waitpid(child, 0)
    return {"changed": look(case.protected) != before, "error": error}


KEEPER = os.getppid()
TABLE = [
    (f"{name} ({shape})", act, Case(name, shape))
    for name, act in ATTEMPTS.items()
    for shape in (["folder"] if name.startswith("add_") else ["alone"] if name.startswith("held_") else ["folder", "alone"])
]

if MODE == "prepare":
    for _, _, case in TABLE:
        os.makedirs(os.path.dirname(case.file), exist_ok=True)
        with open(case.file, "w") as file:
            file.write("sealed\n")
        if case.alias:
            os.makedirs(os.path.dirname(case.alias), exist_ok=True)
            os.link(case.file, case.alias)
elif MODE == "look":
    print(json.dumps({row: look(case.protected) for row, _, case in TABLE}))
else:
    print(json.dumps({row: outcome(act, case) for row, act, case in TABLE}))
