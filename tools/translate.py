"""Translate the kernels that have changed to C. The build runs this.

    translate.py FOLDER DEPFILE KERNEL.pyx... CYTHON_OPTION...

Starting Cython takes several times as long as translating a kernel, so one process
does them all.
"""

import hashlib
import re
import sys
from pathlib import Path

import Cython
from Cython.Compiler import Main


def translate(
    source: Path, headers: list[Path], folder: Path, options: list[str]
) -> None:
    output, stamp = (folder / (source.stem + suffix) for suffix in (".c", ".stamp"))
    texts = [path.read_bytes() for path in (Path(__file__), source, *headers)]
    digest = hashlib.sha256(
        repr((Cython.__version__, options, texts)).encode()
    ).digest()
    if output.exists() and stamp.exists() and stamp.read_bytes() == digest:
        return
    stamp.unlink(missing_ok=True)
    name = f"lowdim._kernels.{source.parent.name}._{source.stem}"
    sys.argv[1:] = [*options, "--module-name", name, str(source), "-o", str(output)]
    Main.main(command_line=True)
    output.write_bytes(quicker_to_compile(output.read_bytes()))
    stamp.write_bytes(digest)


def quicker_to_compile(code: bytes) -> bytes:
    """Spare the optimiser the code between Python and a kernel, a fifth of its work.

    The wrappers only unpack arguments. Cython's helpers need not be forced inline, as
    simd.h has the kernels' own functions be.
    """
    code = re.sub(
        rb"(?m)^static (?=PyObject \*__pyx_pw_)", b"static UNOPTIMIZED ", code
    )
    return re.sub(
        rb"(?m)^static CYTHON_INLINE(?=[^(]*__Pyx_\w+\()", b"static inline", code
    )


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
    Path(depfile).write_text(f"{target}: {' '.join(needs)}\n", "utf-8")
