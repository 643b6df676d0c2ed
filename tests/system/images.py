"""Images from the Dockerfile, built by buildah on a bare Debian tree with no container engine."""

import functools

from workshop import WORKSHOP, bare_debian, check_out, output_of, run

BUILDAH = [
    *("env", "BUILDAH_ISOLATION=chroot", "buildah", "--storage-driver=vfs"),
    *(f"--root={WORKSHOP}/images", f"--runroot={WORKSHOP}/images-run"),
]


def buildah(*words):
    return output_of(*BUILDAH, *words).strip()


@functools.cache
def base_image():
    run("rm", "-rf", WORKSHOP / "images", WORKSHOP / "images-run")
    container = buildah("from", "scratch")
    buildah("add", container, bare_debian(), "/")
    buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", container)
    return buildah("commit", "--rm", container, "bare-debian")


@functools.cache
def container_of(device):
    source, cache = check_out(WORKSHOP / "image-source"), WORKSHOP / "ccache"
    cache.mkdir(exist_ok=True)
    arguments = [f"{image}={base_image()}" for image in ("BASE", "MICROMAMBA")]
    arguments += [f"DEVICE={device}", "CUDA_ARCHITECTURES=90"]
    run(
        *BUILDAH,
        "build",
        *(f"--build-arg={argument}" for argument in arguments),
        f"--volume={cache}:/root/.cache/ccache",
        f"--file={source}/deploy/container/Dockerfile",
        f"--tag=gridloom:{device}",
        source,
    )
    return buildah("from", f"localhost/gridloom:{device}")
