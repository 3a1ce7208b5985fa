/* Makes the folder `made` through another ABI of an x86-64 kernel. */
#include <string.h>
#include <unistd.h>

static const char name[] = "made"; /* Below 4 GiB, in a program linked with -no-pie. */

int main(int count, char **words) {
    long result = 39;
    if (count > 1 && !strcmp(words[1], "i386"))
        __asm__ volatile("int $0x80" : "+a"(result) : "b"(name), "c"(0755) : "memory");
    else
        result = syscall(0x40000000 | 83, name, 0755);
    return result != 0;
}
