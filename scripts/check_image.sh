#!/usr/bin/env bash
# Builds the Dockerfile and trains inside the image, with no Docker engine and no registry.
# Needs root, buildah and debootstrap.   Usage: scripts/check_image.sh [cpu|gpu]
set -euo pipefail
device=${1:-cpu}
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --storage-driver vfs --root "$work/store" --runroot "$work/run" "$@"; }

base=$(buildah from scratch)
root=$(buildah mount "$base")
debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$root" \
    ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} > "$work/debootstrap.log"
# The build should trust what this machine trusts, in case pip goes through a proxy.
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
buildah config --env PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
    --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" localhost/cpnet-base

buildah build --pull-never --build-arg BASE_IMAGE=localhost/cpnet-base --build-arg DEVICE="$device" \
    --tag localhost/cpnet-tf .
container=$(buildah from --pull-never localhost/cpnet-tf)
install -d -o 1000 "$work/runs"
inside() { buildah run --volume "$work/runs:/runs" "$container" -- "$@"; }

[ "$(inside id -u)" = 1000 ]
if [ "$device" = gpu ] && ! command -v nvidia-smi > /dev/null; then
    # With no GPU, the image's default has to fail, and not fall back to the CPU.
    if inside cpnet train --epochs=1 2> "$work/refusal"; then exit 1; fi
    grep 'finds no GPU' "$work/refusal"
    device=cpu
fi
inside cpnet train --layer=wcpl --epochs=2 --device="$device"
inside cpnet evaluate --model="/runs/$(cd "$work/runs" && echo wcpl_*)"
echo "The image builds, trains and evaluates."
