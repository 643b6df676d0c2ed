"""The README's two commands, on a system that has nothing yet."""

import pytest
from workshop import CHECKOUT, WORKSHOP, bare_debian, check_out, output_of, run

# Unlike chroot, pivot_root leaves the tests able to make namespaces of their own.
ENTER = """
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
    mount --bind -o ro,X-mount.mkdir "$1" var/cache/ccache && cp /etc/hosts /etc/resolv.conf etc
    pivot_root . mnt && umount --lazy mnt
    exec env -i --default-signal PATH=/usr/sbin:/usr/bin sh -ec "$2" "$3"
"""
FIRST_DAY = """
    apt-get update -qq && apt-get install -y -qq sudo
    useradd --create-home user && echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user
    chown -R user "$0"
    for line in cache_dir=/var/cache/ccache read_only=true stats=false temporary_dir=/tmp; do
        echo $line >>/etc/ccache.conf
    done
    su - user -c 'cd "$0" && ./dev demo && ./dev test' "$0"
"""


@pytest.mark.slow
@pytest.mark.timeout(4 * 3600)
def test_a_user_with_sudo_runs_the_demo_and_all_tests():
    tree = WORKSHOP / "first-day"
    run("rm", "-rf", tree)
    run("cp", "--archive", bare_debian(), tree)
    # At this checkout's path, the objects that this machine has compiled before can serve.
    source = check_out(tree / CHECKOUT.relative_to("/"))
    cache = output_of("ccache", "--get-config", "cache_dir").strip()
    alone = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    run(*alone, "sh", "-ec", ENTER, tree, cache, FIRST_DAY, CHECKOUT)
    assert (source / "build/demo/heat.png").exists()
