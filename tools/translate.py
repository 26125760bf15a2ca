"""Translate the kernels that have changed to C. The build runs this.

    translate.py FOLDER DEPFILE KERNEL.pyx... CYTHON_OPTION...

Starting Cython takes several times as long as translating a kernel, so one process
does them all.
"""

import hashlib
import sys
from pathlib import Path

import Cython
from Cython.Compiler import Main


def translate(
    source: Path, headers: list[Path], folder: Path, options: list[str]
) -> None:
    output, stamp = (folder / (source.stem + suffix) for suffix in (".c", ".stamp"))
    texts = [path.read_bytes() for path in (source, *headers)]
    digest = hashlib.sha256(
        repr((Cython.__version__, options, texts)).encode()
    ).digest()
    if output.exists() and stamp.exists() and stamp.read_bytes() == digest:
        return
    stamp.unlink(missing_ok=True)
    name = f"lowdim._kernels.{source.parent.name}._{source.stem}"
    sys.argv[1:] = [*options, "--module-name", name, str(source), "-o", str(output)]
    Main.main(command_line=True)
    stamp.write_bytes(digest)


if __name__ == "__main__":
    folder, depfile, *arguments = sys.argv[1:]
    options = [argument for argument in arguments if argument.startswith("-")]
    sources = [Path(argument) for argument in arguments if argument not in options]
    headers = sorted(sources[0].parents[1].glob("include/*.pxd"))
    for source in sources:
        translate(source, headers, Path(folder), options)
    target, *needs = (
        path.as_posix().replace(" ", "\\ ")
        for path in (Path(folder, sources[0].stem + ".c"), *headers)
    )
    Path(depfile).write_text(f"{target}: {' '.join(needs)}\n")
