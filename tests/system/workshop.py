"""Folders for the tests that build Gridloom again. They stay, so that a second run is shorter."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
WORKSHOP = CHECKOUT / "build/system"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, **options)


def output_of(*command, **options):
    return run(*command, stdout=subprocess.PIPE, **options).stdout


def check_out(folder):
    """Brings the folder to the last commit."""
    git = ["git", "-C", folder]
    run("git", "init", "--quiet", folder)
    run(*git, "fetch", "--quiet", CHECKOUT, "HEAD")
    run(*git, "checkout", "--quiet", "--force", "FETCH_HEAD")
    return folder


def without_checkout():
    """The environment, less all that leads to this checkout's build."""
    path = [part for part in os.get_exec_path() if not Path(part).is_relative_to(CHECKOUT)]
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GRIDLOOM_")}
    return kept | {"PATH": ":".join(path), "BUILD_DIR": ""}


@functools.cache
def bare_debian():
    """A Debian 12 tree with apt and micromamba alone, which trusts what this host does."""
    tree = WORKSHOP / "debian"
    if not tree.exists():
        draft = WORKSHOP / "debian-draft"
        run("rm", "-rf", draft)
        draft.mkdir(parents=True)
        run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", draft)
        authorities = "usr/local/share/ca-certificates"
        shutil.copytree(f"/{authorities}", draft / authorities)
        shutil.copy(shutil.which("micromamba"), draft / "usr/bin")
        draft.rename(tree)
    return tree
