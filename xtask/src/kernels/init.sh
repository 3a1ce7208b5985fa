#!/bin/sh
# The guest's first process. `console.rs` reads what it prints.
export PATH=/usr/bin:/usr/sbin HOME=/root
trap 'busybox poweroff -nf' EXIT
set -e

busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo '+memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
[ -e /dev/null ] || busybox mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
busybox mount -t devpts devpts /dev/pts
busybox mount -t tmpfs shm /dev/shm
busybox mount -t tmpfs -o mode=755 run /run
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
busybox ip link set lo up
busybox insmod /overlay.ko

/checkjail/checkjail --json doctor | sed -n 's/.*"landlock_abi": *\([0-9]*\).*/Landlock ABI: \1/p'
while read -r target filter; do
    "/checkjail/deps/$target" --color never --nocapture --include-ignored "$filter" </dev/null || true
done </checkjail/suites
