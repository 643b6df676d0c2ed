"""The README's two commands, on a system that has only GCC and CMake."""

import pytest
from workshop import WORKSHOP, bare_debian, check_out, run

# Unlike chroot, pivot_root leaves the tests able to make namespaces of their own.
ENTER = """
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
    cp /etc/hosts /etc/resolv.conf etc
    pivot_root . mnt && umount --lazy mnt
    exec env -i --default-signal PATH=/usr/local/bin:/usr/sbin:/usr/bin sh -ec "$1" "$2"
"""
FIRST_DAY = """
    apt-get update -qq && apt-get install -y -qq ca-certificates sudo
    "$0/deploy/install-compilers"
    useradd --create-home user && echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user
    chown -R user "$0"
    su - user -c 'cd "$0" && ./dev demo && ./dev test' "$0"
"""


@pytest.mark.slow
@pytest.mark.timeout(4 * 3600)
def test_a_user_with_sudo_runs_the_demo_and_all_tests():
    tree = WORKSHOP / "first-day"
    run("rm", "-rf", tree)
    run("cp", "--archive", bare_debian(), tree)
    source = check_out(tree / "srv/gridloom")
    alone = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    run(*alone, "sh", "-ec", ENTER, tree, FIRST_DAY, "/srv/gridloom")
    assert (source / "build/demo/heat.png").exists()
