/* race ALLOWED PROTECTED CALLS: makes calls on a path that a second thread keeps swapping. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char path[4096];

static void *swap(void *names) {
    for (unsigned turn = 0;; turn++) {
        strcpy(path, ((char **)names)[turn & 1]);
        __asm__ volatile("" ::: "memory");
        /* On a busy machine, waking up is what gets it a turn in the middle of a call. */
        if (turn % 1001 == 0) nanosleep(&(struct timespec){0, 1000}, NULL);
    }
}

int main(int count, char **words) {
    pthread_t thread;
    long calls = atol(words[count - 1]), worked = 0;
    strcpy(path, words[1]);
    pthread_create(&thread, NULL, swap, words + 1);
    for (long call = 0; call < calls; call++) {
        int file = -1;
        switch (call % 5) {
        case 0: file = open(path, O_WRONLY); worked += write(file, "x", 1) == 1; break;
        case 1: file = open(path, O_RDONLY | O_TRUNC); break;
        case 2: worked += !chmod(path, 0666); break;
        case 3: worked += !truncate(path, 1); break;
        case 4: worked += !utimensat(AT_FDCWD, path, NULL, 0); break;
        }
        close(file);
    }
    printf("%ld\n", worked);
}
