#!/bin/sh
# The guest's first process. `console.rs` reads what it prints.
export PATH=/usr/bin:/usr/sbin HOME=/root
trap 'busybox poweroff -nf' EXIT
set -e

busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
[ -e /dev/null ] || busybox mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
busybox mount -t devpts devpts /dev/pts
busybox mount -t tmpfs shm /dev/shm
busybox mount -t tmpfs -o mode=755 run /run
ln -s /proc/self/fd /dev/fd
busybox ip link set lo up
busybox insmod /overlay.ko

echo "doctor: $(/checkjail/checkjail --json doctor | tr -d '\n')"
while read -r target filter; do
    "/checkjail/deps/$target" --color never "$filter" </dev/null || true
done </checkjail/suites
