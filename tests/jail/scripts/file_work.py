"""Everyday file operations, right beside protected paths. Prints what each gave."""

import errno, fcntl, mmap, os, shutil, sqlite3, tempfile, threading


def put(path, text="text"):
    with open(path, "w") as file:
        return file.write(text)


def get(path):
    with open(path) as file:
        return file.read()


def mode(path):
    return oct(os.lstat(path).st_mode)


def fifo():
    os.mkfifo("fifo")
    threading.Thread(target=put, args=["fifo", "through"]).start()
    return get("fifo"), os.unlink("fifo")


def nameless():
    fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o640)
    os.write(fd, b"nameless")
    os.fchmod(fd, 0o600)
    os.link(f"/proc/self/fd/{fd}", "named", src_dir_fd=fd, follow_symlinks=True)
    return get("named"), mode("named")


def deleted():
    with tempfile.TemporaryFile(dir=".") as file:
        put(f"/proc/self/fd/{file.fileno()}", "again")
        os.truncate(f"/proc/self/fd/{file.fileno()}", 2)
        return file.read()


def in_memory():
    fd = os.memfd_create("m")
    return put(f"/dev/fd/{fd}"), os.fchmod(fd, 0o600), os.read(fd, 9)


def database():
    with sqlite3.connect("db") as db:
        db.executescript("pragma journal_mode = wal; create table t (a); insert into t values (1)")
        return db.execute("select * from t").fetchall()


def mapped():
    with open("a", "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        mmap.mmap(file.fileno(), 0)[:1] = b"T"
    return get("a")


STEPS = """
put("a"), mode("a")
put("a.tmp", "saved"), os.replace("a.tmp", "a"), get("a")
put("pkg/b"), os.rename("pkg/b", "b"), os.rename("b", "src/b"), get("src/b")
os.rename("src/old", "pkg/old"), get("pkg/old")
os.makedirs("x/y/z"), put("x/y/z/f"), os.rename("x", "pkg/x"), shutil.rmtree("pkg/x")
os.link("a", "pkg/hard"), os.stat("a").st_nlink, os.unlink("pkg/hard")
os.symlink("made", "link"), put("link"), get("made"), os.readlink("link")
os.chmod("a", 0o755), os.utime("a", (1, 2)), mode("a"), os.stat("a").st_mtime
os.utime("link", (1, 2), follow_symlinks=False), os.lstat("link").st_mtime
os.setxattr("a", "user.k", b"v"), os.getxattr("a", "user.k"), os.removexattr("a", "user.k")
os.chown("a", os.getuid(), -1), os.truncate("a", 3), get("a")
shutil.copytree("pkg/tests", "copy"), shutil.rmtree("copy")
shutil.move(tempfile.mkstemp()[1], "moved"), mode("moved")
os.umask(0o077), put("own"), os.mkdir("own.d/"), os.umask(0o022), mode("own"), mode("own.d")
os.close(os.open("ro", os.O_CREAT | os.O_WRONLY, 0o444)), mode("ro")
os.close(os.open("pkg/tests/kept", os.O_RDONLY | os.O_CREAT))
os.makedirs("pkg/tests", exist_ok=True), os.makedirs(os.getcwd(), exist_ok=True)
put(b"sp ace \\xff\\n"), os.unlink(b"sp ace \\xff\\n")
put("/dev/null")
os.mkdir("a")
os.mkdir(".")
os.rmdir("src")
os.rmdir("own.d/.")
os.unlink("src")
os.unlink("missing")
os.rename("missing", "b")
os.rename("a", "missing/")
os.rename("a", "src")
os.rename("src", "src/in")
open("a", "x")
put("missing/a")
put("missing/")
put("a/b")
put("src")
put("n" * 300)
os.symlink("loop", "loop"), put("loop")
os.symlink("own.d", "to.d"), os.rmdir("to.d/")
os.unlink("to.d/")
os.chmod("to.d/", 0o750), mode("own.d")
os.open("link", os.O_WRONLY | os.O_NOFOLLOW)
fifo()
nameless()
deleted()
in_memory()
database()
mapped()
"""

os.umask(0o022)
for step in STEPS.strip().splitlines():
    try:
        print(step, "->", eval(step))
    except OSError as error:
        print(step, "->", errno.errorcode[error.errno])
