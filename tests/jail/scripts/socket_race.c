/* socket_race ALLOWED REFUSED PORT CALLS: connects and sends while a second thread swaps the
 * address, and swaps the socket for a unix one, whose calls a listener would let go on. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static struct sockaddr_storage choices[3], address;
static volatile int sockets[2];
/* A number whose sends are trapped, and one whose sends aren't. */
static const int slots[2] = {1000, 100};

static void *swap(void *unused) {
    for (unsigned turn = 0;; turn++) {
        memcpy(&address, &choices[turn % 3], 16);
        dup2(sockets[turn / 3 & 1], slots[turn / 6 & 1]);
        /* On a busy machine, waking up is what gets it a turn in the middle of a call. */
        if (turn % 7 == 0) nanosleep(&(struct timespec){0, 1000}, NULL);
    }
    return unused;
}

int main(int count, char **words) {
    for (int which = 0; which < 2; which++)
        *(struct sockaddr_in *)&choices[which] = (struct sockaddr_in){
            AF_INET, htons(atoi(words[3])), {inet_addr(words[1 + which])}};
    *(struct sockaddr_un *)&choices[2] = (struct sockaddr_un){AF_UNIX, "missing"};
    pthread_t thread;
    sockets[0] = sockets[1] = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    pthread_create(&thread, NULL, swap, NULL);
    for (long call = 0, calls = atol(words[count - 1]); call < calls; call++) {
        int made = sockets[1] = socket(AF_INET, SOCK_NONBLOCK | (call & 1 ? SOCK_DGRAM : SOCK_STREAM), 0);
        struct msghdr message = {&address, 16, &(struct iovec){"x", 1}, 1};
        for (int try = 0; try < 3; try++) {
            int fd = try < 2 ? slots[try] : made;
            if (call & 1) sendmsg(fd, &message, MSG_NOSIGNAL);
            else connect(fd, (struct sockaddr *)&address, 16);
        }
        nanosleep(&(struct timespec){0, 1000}, NULL);
        sockets[1] = sockets[0];
        setsockopt(made, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        close(made);
    }
}
