"""Fetch the programs that tests run into `.servers/`, unless they are already installed.

    python infra/fetch_servers.py [PROGRAM ...]

It needs nothing but Python, and no root. It tries the system's packages, then conda-forge if a
client for that is installed, then the makers' own release. `nats-server-current` is a second
nats-server, beside the system's, which may be years old. `oidc-provider` and `axe-core` are
JavaScript libraries, and come through npm, as `restate-server` does.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath

FOLDER = Path(__file__).resolve().parents[1] / ".servers"
NATS_VERSION = "2.15.3"
MONGO_VERSION = "8.0.16"
DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
CONDA_PACKAGES = {
    "mongod": "mongodb=8",
    "mailpit": "mailpit",
    "llama-server": "llama.cpp=*=cpu*",
    "docker-compose": "docker-compose",
    "temporal": "temporalio-cli",
    "postgres": "postgresql",
}
# Version 9 of oidc-provider needs Node.js 22.
NPM_VERSIONS = {"oidc-provider": "8.8.1", "axe-core": "4.14.1", "restate-server": "1.8.1"}
NPM_SCOPES = {"restate-server": "@restatedev/"}


class NotFetchedError(Exception):
    pass


def _run(*command: str, cwd: Path | None = None) -> str:
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise NotFetchedError(f"{' '.join(command)}: {done.stderr.strip()[-400:]}")
    return done.stdout


def from_apt(name: str, home: Path, *options: str) -> Path:
    if not shutil.which("apt-get"):
        raise NotFetchedError("apt-get is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        _run("apt-get", *options, "download", name, cwd=Path(scratch))
        for package in Path(scratch).glob("*.deb"):
            _run("dpkg", "-x", str(package), str(home))
    for found in home.glob(f"usr/*bin/{name}"):
        return found
    raise NotFetchedError(f"the package {name} holds no such program")


def from_debian_testing(name: str, home: Path) -> Path:
    """From the system's own mirror, with lists of its own: the system's apt is left as it is."""
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise NotFetchedError("apt knows no mirror of Debian; `apt-get update` may find one")
    with tempfile.TemporaryDirectory() as scratch:
        sources, lists = Path(scratch, "testing.list"), Path(scratch, "lists")
        sources.write_text(f"deb [signed-by={DEBIAN_KEYS}] {mirrors[0]} testing main\n")
        (lists / "partial").mkdir(parents=True)
        options = [
            f"-oDir::Etc::SourceList={sources}",
            "-oDir::Etc::SourceParts=-",
            f"-oDir::State::Lists={lists}",
            f"-oDir::Cache={scratch}",
            "-oAcquire::Languages=none",
            "-oAcquire::Retries=3",
        ]
        _run("apt-get", *options, "update", "--error-on=any")
        return from_apt(name, home, *options)


def from_conda(name: str, home: Path) -> Path:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not client:
        raise NotFetchedError("none of micromamba, mamba and conda is installed")
    channel = ("--override-channels", "-c", "conda-forge")
    _run(client, "create", "-y", "-q", "-p", str(home), *channel, CONDA_PACKAGES[name])
    for found in (home / "bin" / name, *home.glob(f"**/cli-plugins/{name}")):
        if found.exists():
            return found
    raise NotFetchedError(f"the package {CONDA_PACKAGES[name]} holds no {name}")


def release_urls(name: str) -> tuple[str, str]:
    """Of the archive for this machine, and of the list that holds its SHA-256."""
    system, arm = platform.system().lower(), platform.machine().lower() in ("arm64", "aarch64")
    if system not in ("linux", "darwin"):
        raise NotFetchedError(f"no release is known for {system}")
    if name == "nats-server":
        base = f"https://github.com/nats-io/nats-server/releases/download/v{NATS_VERSION}"
        build = f"{system}-{'arm64' if arm else 'amd64'}"
        return f"{base}/nats-server-v{NATS_VERSION}-{build}.tar.gz", f"{base}/SHA256SUMS"
    if system == "darwin":
        build = f"osx/mongodb-macos-{'arm64' if arm else 'x86_64'}"
    else:
        # This build needs only glibc 2.35, OpenSSL 3 and libcurl, so it runs on others too.
        build = f"linux/mongodb-linux-{'aarch64' if arm else 'x86_64'}-ubuntu2204"
    archive = f"https://fastdl.mongodb.org/{build}-{MONGO_VERSION}.tgz"
    return archive, f"{archive}.sha256"


def from_release(name: str, home: Path) -> Path:
    archive_url, sums_url = release_urls(name)
    with urllib.request.urlopen(sums_url, timeout=30) as response:
        sums = response.read().decode().split()
    with tempfile.TemporaryFile() as download:
        with urllib.request.urlopen(archive_url, timeout=30) as response:
            shutil.copyfileobj(response, download)
        download.seek(0)
        if hashlib.file_digest(download, "sha256").hexdigest() not in sums:
            raise NotFetchedError(f"{archive_url} does not match its checksum")
        download.seek(0)
        with tarfile.open(fileobj=download) as archive:
            for member in archive:
                content = member.isfile() and archive.extractfile(member)
                if content and PurePosixPath(member.name).name == name:
                    home.mkdir(parents=True)
                    (home / name).write_bytes(content.read())
                    (home / name).chmod(0o755)
                    return home / name
    raise NotFetchedError(f"{archive_url} holds no {name}")


WAYS: dict[str, list[Callable[[str, Path], Path]]] = {
    "nats-server": [from_apt, from_release],
    "nats-server-current": [from_debian_testing, from_release],
    "mongod": [from_conda, from_release],
    "mailpit": [from_conda],
    "llama-server": [from_conda],
    "docker-compose": [from_conda],
    "temporal": [from_conda],
    "postgres": [from_conda],
    "prometheus": [from_apt],
}


def fetch_library(name: str) -> list[str]:
    """Into `.servers/NAME/node_modules`. Gives why it failed, or nothing."""
    package = f"{name}@npm:{NPM_SCOPES.get(name, '')}{name}@{NPM_VERSIONS[name]}"
    try:
        _run("npm", "install", "--prefix", str(FOLDER / name), "--ignore-scripts", package)
    except (NotFetchedError, OSError) as error:
        return [str(error)]
    return []


def installed(name: str) -> bool:
    if name in NPM_VERSIONS:
        return (FOLDER / name / "node_modules" / name).is_dir()
    folders = [os.environ.get("PATH", os.defpath), "/usr/local/sbin", "/usr/sbin", FOLDER / "bin"]
    folders += Path("/usr/lib/postgresql").glob("*/bin")
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) is not None


def fetch(name: str) -> list[str]:
    """Gives why each way failed, or nothing once one has worked."""
    home, link, failures = FOLDER / name, FOLDER / "bin" / name, []
    link.parent.mkdir(parents=True, exist_ok=True)
    for way in WAYS[name]:
        shutil.rmtree(home, ignore_errors=True)
        try:
            program = way(name.removesuffix("-current"), home)
            _run(str(program), "--help")
        except (NotFetchedError, OSError, tarfile.TarError) as error:
            failures.append(str(error))
        else:
            link.unlink(missing_ok=True)
            link.symlink_to(os.path.relpath(program, link.parent))
            return []
    return failures


def main(names: list[str]) -> int:
    known = [*WAYS, *NPM_VERSIONS]
    if unknown := [name for name in names if name not in known]:
        print(f"cannot fetch {unknown[0]}; choose from {', '.join(known)}", file=sys.stderr)
        return 2
    status = 0
    for name in names or ["nats-server", "mongod"]:
        if not installed(name):
            print(f"Fetching {name} into {FOLDER}", file=sys.stderr)
            if failures := fetch(name) if name in WAYS else fetch_library(name):
                print(f"Could not fetch {name}:", *failures, sep="\n  ", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
