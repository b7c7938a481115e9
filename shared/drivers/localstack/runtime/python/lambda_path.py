"""Gives a function the programs that it would have on Lambda: those of its layers, Node, and the system's few."""

import os
import shutil
from pathlib import Path

# The Node runtime stands on Amazon Linux 2023's minimal image, which has no Python, Perl, find or tar.
SHELL_TOOLS = "sh bash awk gawk grep egrep fgrep sed curl"
COREUTILS = """
    [ base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname du echo env expand expr
    factor false fmt fold head id install join link ln ls md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od
    paste pr printenv printf pwd readlink realpath rm rmdir seq sha1sum sha256sum sha512sum shuf sleep sort split stat
    stdbuf sum sync tac tail tee test timeout touch tr true truncate tsort uname unexpand uniq unlink wc whoami yes
"""


def link_system_programs(folder: Path) -> None:
    os.symlink(os.environ["LAMBDA_NODE"], folder / "node")
    for name in f"{SHELL_TOOLS} {COREUTILS}".split():
        if program := shutil.which(name):
            os.symlink(program, folder / name)


def search_paths(system_programs: Path, layers: list[Path]) -> dict[str, str]:
    """Lambda unpacks all layers into /opt, where a later one replaces an earlier one's files. Here each has a folder."""
    last_first = layers[::-1]
    paths = {
        "PATH": [system_programs, *(layer / "bin" for layer in last_first)],
        "LD_LIBRARY_PATH": [layer / "lib" for layer in last_first],
        "NODE_PATH": [layer / "nodejs/node_modules" for layer in last_first],
    }
    return {name: os.pathsep.join(map(str, folders)) for name, folders in paths.items() if folders}
