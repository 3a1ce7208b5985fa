"""What Python's own libraries need of a machine: /dev/shm, sockets, terminals and /proc/self."""

import asyncio, multiprocessing, os, pty, subprocess
from multiprocessing import shared_memory


async def child():
    process = await asyncio.create_subprocess_exec("echo", "hello", stdout=subprocess.PIPE)
    return (await process.communicate())[0]


if __name__ == "__main__":
    for method in ["fork", "forkserver"]:
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]
    with multiprocessing.Manager() as manager:
        assert manager.list([1])[0] == 1
    shared_memory.SharedMemory(create=True, size=1).unlink()

    assert asyncio.run(child()) == b"hello\n"

    pid, master = pty.fork()
    if pid == 0:
        os.execvp("sh", ["sh", "-c", "test -t 0 && echo terminal > /dev/tty && read line"])
    assert os.read(master, 8) == b"terminal"
    os.write(master, b"\n")
    assert os.waitpid(pid, 0)[1] == 0

    assert os.readlink("/proc/self") == str(os.getpid())
    assert subprocess.check_output(["readlink", "/proc/self/exe"]).endswith(b"readlink\n")
