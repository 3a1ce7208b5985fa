/* `probe CALL FOLDER NAME` makes one system call on a name in a folder, and exits with its errno. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CREATE (O_CREAT | O_WRONLY)
#define IS(word) (strcmp(call, word) == 0)

static char path[100];
static volatile long signals;

static void *create(void *unused) { exit(open(path, CREATE, 0644) < 0 ? errno : 0); }
static void count(int number) { signals++; }

/* Makes 2,000 files under a signal every 200 microseconds, and retries on EINTR. */
static long storm(int flags) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long interrupted = 0;
    for (int n = 0; n < 2000; n++) {
        char name[120];
        sprintf(name, "%s-%d", path, n);
        int file;
        while ((file = open(name, CREATE | O_EXCL, 0644)) < 0 && errno == EINTR) interrupted++;
        if (file < 0 || close(file) < 0) return -1;
    }
    return printf("{\"signals\": %ld, \"interrupted\": %ld}\n", signals, interrupted);
}

static long make(const char *call, int folder, char *name) {
    struct open_how how = {.flags = CREATE, .mode = 0644};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strcpy(address.sun_path, path);
    char handle[40];
    pthread_t thread;

    if (IS("open")) return open(path, CREATE, 0644);
    if (IS("open-to-read")) return open(path, O_CREAT | O_RDONLY, 0644);
    if (IS("creat")) return creat(path, 0644);
    if (IS("openat")) return openat(folder, name, CREATE, 0644);
    if (IS("openat2")) return syscall(SYS_openat2, folder, name, &how, sizeof how);
    if (IS("fchdir")) return fchdir(folder) ?: open(name, CREATE, 0644);
    if (IS("proc")) return sprintf(handle, "/proc/self/fd/%d/%s", folder, name), creat(handle, 0644);
    if (IS("thread")) return pthread_create(&thread, NULL, create, NULL), pause();
    if (IS("mknod")) return mknodat(folder, name, S_IFREG | 0644, 0);
    if (IS("mkfifo")) return mkfifo(path, 0644);
    if (IS("bind")) return bind(socket(AF_UNIX, SOCK_STREAM, 0), &address, sizeof address);
    if (IS("mkdir")) return mkdir(path, 0755);
    if (IS("mkdirat")) return mkdirat(folder, name, 0755);
    if (IS("symlink")) return symlink("spare", path);
    if (IS("symlinkat")) return symlinkat("spare", folder, name);
    if (IS("link")) return link("spare", path);
    if (IS("linkat")) return linkat(AT_FDCWD, "spare", folder, name, 0);
    if (IS("rename")) return rename("spare", path);
    if (IS("renameat2")) return renameat2(AT_FDCWD, "spare", folder, name, RENAME_NOREPLACE);
    if (IS("tmpfile")) {
        sprintf(handle, "/proc/self/fd/%d", openat(folder, ".", O_TMPFILE | O_WRONLY, 0644));
        return linkat(AT_FDCWD, handle, folder, name, AT_SYMLINK_FOLLOW);
    }

    if (IS("truncate")) return truncate(path, 0);
    if (IS("chmod")) return chmod(path, 0600);
    if (IS("fchmod")) return fchmod(open(path, O_RDONLY), 0600);
    if (IS("chown")) return fchownat(folder, name, getuid(), -1, 0);
    if (IS("utimensat")) return utimensat(folder, name, NULL, 0);
    if (IS("setxattr")) return setxattr(path, "user.note", "1", 1, 0);
    if (IS("unlink")) return unlink(path);
    if (IS("unlinkat")) return unlinkat(folder, name, 0);
    if (IS("execveat")) return syscall(SYS_execveat, folder, name, (char *[]){name, NULL}, NULL, 0);
    if (IS("connect")) {
        int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
        return bind(server, &address, sizeof address) ?: listen(server, 1)
            ?: connect(client, &address, sizeof address);
    }

    if (IS("storm")) return storm(0);
    if (IS("storm-restarting")) return storm(SA_RESTART);
    if (IS("io_uring")) return syscall(SYS_io_uring_setup, 1, (char[120]){0});
    abort();
}

int main(int argc, char **argv) {
    if (argc == 1) return 0;
    sprintf(path, "%s/%s", argv[2], argv[3]);
    return make(argv[1], open(argv[2], O_PATH), argv[3]) < 0 ? errno : 0;
}
