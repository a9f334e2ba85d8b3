#!/usr/bin/env python3
"""Builds the release archive, jubic-VERSION-TARGET.tar.gz, and its SHA-256 checksum."""

import argparse
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ["LICENSE", "README.md", "ARCHITECTURE.md", "CHANGELOG.md", "docs", "examples", "editors"]
COMPLETIONS = {"bash": "jubic.bash", "zsh": "_jubic", "fish": "jubic.fish"}
NOTICE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense")

Package = dict[str, Any]


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def local_folders(target: Path) -> dict[Path, str]:
    """The folders that the compiler would name in the binary, and what it names instead."""
    cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    sysroot = Path(output("rustc", "--print", "sysroot").strip())
    folders = {ROOT: "jubic", target: "target", cargo: "cargo", sysroot: "rust"}
    # The last prefix that matches is the one used.
    return dict(sorted(folders.items(), key=lambda item: len(item[0].parts)))


def build(target: Path) -> Path:
    folders = local_folders(target)
    flags = ["-Cstrip=symbols"]
    flags += [f"--remap-path-prefix={path}={name}" for path, name in folders.items()]
    c_flags = " ".join(f"'-ffile-prefix-map={path}={name}'" for path, name in folders.items())
    settings = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "CFLAGS": c_flags,
        "CC_SHELL_ESCAPED_FLAGS": "1",
    }
    # A folder of its own, since these flags would make every other build start afresh.
    folder = target / "dist-build"
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(folder)]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | settings)
    binary = folder / "release" / "jubic"
    contents = binary.read_bytes()
    for path in folders:
        if os.fsencode(f"{path}/") in contents:
            sys.exit(f"error: the binary names {path}, a folder of this machine")
    return binary


def dependencies(packages: list[Package]) -> list[Package]:
    """The packages from a registry that are linked into the binary."""
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return [it for it in packages if it["source"] and (it["name"], f"v{it['version']}") in linked]


def notices(packages: list[Package]) -> str:
    """A line for each package, and then each different licence text once."""
    lines = [
        "jubic includes Rust's standard library (MIT OR Apache-2.0) and these packages.",
        "The source of each is at https://crates.io/crates/NAME/VERSION.\n",
    ]
    users = defaultdict(list)
    for package in packages:
        name = f"{package['name']} {package['version']}"
        authors = ", ".join(package["authors"]) or package["repository"] or "its authors"
        lines.append(f"{name}: {package['license'] or 'see its text below'}; by {authors}")
        for path in sorted(Path(package["manifest_path"]).parent.rglob("*")):
            if path.name.lower().startswith(NOTICE_NAMES) and path.is_file():
                users[path.read_text("utf-8", "replace").strip()].append(name)
    for text, names in users.items():
        lines += ["", "=" * 80, ", ".join(dict.fromkeys(names)), "=" * 80, text]
    return "\n".join(lines) + "\n"


def gather(folder: Path, binary: Path, packages: list[Package]) -> None:
    for name in output("git", "ls-files", "-z", "--", *SHIPPED).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    shutil.copy(binary, folder / "jubic")
    (folder / "completions").mkdir()
    for shell, name in COMPLETIONS.items():
        (folder / "completions" / name).write_text(output(binary, "completions", shell), "utf-8")
    (folder / "THIRD-PARTY-NOTICES.txt").write_text(notices(dependencies(packages)), "utf-8")


def pack(folder: Path, archive: Path) -> None:
    """The archive holds no owner, and no time but the last commit's."""
    time = int(output("git", "log", "-1", "--format=%ct"))

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", time
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    with (
        gzip.GzipFile(archive, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        tar.add(folder, folder.name, filter=anonymous)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_text(f"{digest}  {archive.name}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="the folder to write to [default: target/dist]")
    parser.add_argument("--binary", type=Path, help="pack this jubic as it is, to try the script")
    args = parser.parse_args()

    host = output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(
        output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", host)
    )
    packages, target = metadata["packages"], Path(metadata["target_directory"])
    version = next(it["version"] for it in packages if it["name"] == "jubic")
    name, out = f"jubic-{version}-{host}", args.out or target / "dist"
    binary = args.binary.resolve() if args.binary else build(target)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        gather(Path(scratch) / name, binary, packages)
        pack(Path(scratch) / name, out / f"{name}.tar.gz")
    print(out / f"{name}.tar.gz")


if __name__ == "__main__":
    main()
