#!/usr/bin/env bash
# Runs edge-ppg against the real bluetoothd, kernel and systemd, in a QEMU guest with no network.
# Bumble provides the controllers and the band. Needs x86-64 Debian 12, the checkout's .venv, and:
#   sudo apt install qemu-system-x86 cpio kmod dbus systemd libglib2.0-0 libdw1 libreadline8 mosquitto
#   .venv/bin/pip install bumble
# The kernel, BlueZ and busybox are downloaded and unpacked into build/, not installed.
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD
work=$checkout/build/acceptance
python_home=$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')

if [ ! -d "$work/unpacked" ]; then
    mkdir -p "$work/debs"
    kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends/ { print $2; exit }')
    (cd "$work/debs" && apt-get download -qq "$kernel" bluez busybox-static)
    for deb in "$work"/debs/*.deb; do dpkg-deb --extract "$deb" "$work/unpacking"; done
    mv "$work/unpacking" "$work/unpacked"
fi
unpacked=$work/unpacked
version=$(ls "$unpacked/lib/modules")
[ -f "$unpacked/lib/modules/$version/modules.dep" ] || depmod --basedir "$unpacked" "$version"

root=$work/initramfs
rm -rf "$root"
mkdir -p "$root/boot/modules" "$root/etc"
cp -r "$unpacked/etc/dbus-1" "$root/etc"
cp "$unpacked/bin/busybox" "$unpacked/usr/libexec/bluetooth/bluetoothd" "$unpacked/usr/bin/bluetoothctl" "$root/boot"
cp tests/acceptance/init "$root/init"
printf 'checkout=%q\npython_home=%q\n' "$checkout" "$python_home" >"$root/boot/paths"
# The ciphers come first: without them the kernel has no ECDH, and pairing fails.
for module in sha512_generic sha3_generic ctr jitterentropy_rng drbg cmac ecb \
    virtio_pci 9pnet_virtio 9p hci_vhci algif_hash algif_skcipher; do
    modprobe --dirname "$unpacked" --set-version "$version" --show-depends "$module"
done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
    cp "$file" "$root/boot/modules"
    basename "$file"
done >"$root/boot/module-order"
(cd "$root" && find . | cpio --quiet --create --format=newc) >"$work/initramfs.cpio"

share() { echo "local,mount_tag=$1,path=$2,security_model=none,readonly=on,multidevs=remap"; }
timeout --foreground 1500 qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 1 -m 1024 -nic none \
    -display none -monitor none -serial stdio -no-reboot \
    -kernel "$unpacked/boot/vmlinuz-$version" -initrd "$work/initramfs.cpio" \
    -append "console=ttyS0 quiet panic=-1" \
    -virtfs "$(share usr /usr)" -virtfs "$(share python "$python_home")" -virtfs "$(share checkout "$checkout")" \
    </dev/null | tee "$work/log"
grep -q 'All checks passed' "$work/log"
