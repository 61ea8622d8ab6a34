"""Real packages from the registries, each as a git repository with a place for scripted work."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HARNESSES = ("claude", "codex", "gemini", "opencode", "cursor-agent")
# What the package managers need in order to find their toolchains and registries.
KEPT = (
    "HOME",
    "PYENV_",
    "PIP_",
    "NPM_",
    "NODE_",
    "CARGO_HOME",
    "RUSTUP_",
    "SSL_",
    "REQUESTS_",
    "HTTP",
    "NO_PROXY",
)
SUBMIT = 'git add -A; git commit -qm "$LEGION_TASK"; legion task submit "$LEGION_TASK" --summary Done'
PASS = 'legion task review "$LEGION_TASK" --verdict pass'


@dataclass
class Workshop:
    """A scratch folder with its own hub. Its PATH has our programs, and none of the machine's harnesses."""

    root: Path
    env: dict[str, str]

    @classmethod
    def at(cls, root: Path, programs: Path) -> "Workshop":
        (root / "bin").mkdir(parents=True)
        theirs = [each for folder in os.get_exec_path() for each in Path(folder).glob("*")]
        for program in [programs / "legion", programs / "fleet", *theirs]:
            link = root / "bin" / program.name
            if program.name not in HARNESSES and not link.is_symlink():
                link.symlink_to(program.absolute())
        (root / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        own = {"PATH": root / "bin", "LEGION_ROOT": root / "hub", "GIT_CONFIG_GLOBAL": root / "gitconfig"}
        kept = {name: value for name, value in os.environ.items() if name.upper().startswith(KEPT)}
        return cls(root, kept | {name: str(path) for name, path in own.items()} | {"LANG": "C.UTF-8"})

    def sh(self, script: str, place: Path, exits: int = 0) -> str:
        """What the script prints. Its standard error is ours."""
        done = subprocess.run(
            ["sh", "-ec", script], env=self.env, cwd=place, stdout=subprocess.PIPE, text=True, check=False
        )
        if done.returncode != exits:
            raise RuntimeError(f"`{script}` exited with {done.returncode}, not {exits}\n{done.stdout}")
        return done.stdout.strip()

    def json(self, line: str, place: Path, exits: int = 0) -> Any:
        return json.loads(self.sh(f"{line} --format json", place, exits))


@dataclass
class Package:
    """One release, and two kinds of change to it."""

    name: str
    version: str
    download: Callable[["Package", Workshop, Path], Path]
    # A registry's archive leaves out the repository's own .gitignore.
    ignored: str
    # The files of a new function and its test, with NAME standing for the task's id.
    addition: dict[str, str]
    # A file, some of its text, and a replacement that compiles but fails the package's own tests.
    mistake: tuple[str, str, str]

    def extended(self, task: str) -> dict[str, str]:
        return {
            file.replace("NAME", task): text.replace("NAME", task) for file, text in self.addition.items()
        }

    def spoiled(self, repo: Path) -> dict[str, str]:
        file, right, wrong = self.mistake
        text = (repo / file).read_text()
        assert right in text, f"{file} has no {right}"
        return {file: text.replace(right, wrong)}

    def repository(self, shop: Workshop) -> Path:
        """Fetches it, and commits it on `main`."""
        downloads, repo = shop.root / "downloads", shop.root / self.name
        downloads.mkdir()
        shutil.move(self.download(self, shop, downloads), repo)
        (repo / ".gitignore").write_text(self.ignored)
        shop.sh("git init -q -b main; git add -A; git commit -qm Import", repo)
        return repo


def unpacked(downloads: Path) -> Path:
    (archive,) = downloads.iterdir()
    with tarfile.open(archive) as contents:
        contents.extractall(downloads, filter="data")
    archive.unlink()
    (folder,) = downloads.iterdir()
    return folder


def from_pypi(package: Package, shop: Workshop, downloads: Path) -> Path:
    shop.sh(f"{sys.executable} -m venv pip", shop.root)
    flags = f"--quiet --no-deps --no-binary {package.name}"
    shop.sh(f"../pip/bin/pip download {flags} {package.name}=={package.version}", downloads)
    return unpacked(downloads)


def from_npm(package: Package, shop: Workshop, downloads: Path) -> Path:
    shop.sh(f"npm pack --loglevel=error {package.name}@{package.version}", downloads)
    folder = unpacked(downloads)
    # Its dependencies as they were when it was released. It would install a git hook, too.
    shop.sh("npm pkg delete devDependencies.pre-commit", folder)
    shop.sh("npm install --package-lock-only --before=2024-03-01 --no-audit --loglevel=error", folder)
    return folder


def with_tsc(package: Package, shop: Workshop, downloads: Path) -> Path:
    """A small project of our own around the real compiler. Its tests import what that builds."""
    manifest = {
        "name": package.name,
        "type": "module",
        "scripts": {"build": "tsc", "test": "tsc && node --test"},
        "devDependencies": {"typescript": package.version},
    }
    options = {"outDir": "dist", "rootDir": "src", "module": "nodenext", "strict": True, "skipLibCheck": True}
    files = {
        "package.json": json.dumps(manifest),
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/price.ts": "export const price = (count: number): number => 3 * count;\n",
        "test/price.test.js": 'import assert from "node:assert";\nimport { price } from "../dist/price.js";\n'
        "assert.equal(price(2), 6);\n",
    }
    write_files(downloads / package.name, files)
    shop.sh("npm install --package-lock-only --no-audit --loglevel=error", downloads / package.name)
    return downloads / package.name


def from_crates(package: Package, shop: Workshop, downloads: Path) -> Path:
    manifest = '[workspace]\n[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "none.rs"\n'
    (downloads / "Cargo.toml").write_text(
        f'{manifest}[dependencies]\n{package.name} = "={package.version}"\n'
    )
    shop.sh("cargo vendor --quiet --respect-source-config", downloads)
    folder = shutil.move(downloads / "vendor" / package.name, shop.root / "crate")
    shop.sh("rm .cargo-checksum.json; cargo fetch --quiet", Path(folder))
    return Path(folder)


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def developer(shop: Workshop, changes: dict[str, dict[str, str]]) -> str:
    """The command of a worker that writes the files of its task, and submits them."""
    for task, files in changes.items():
        write_files(shop.root / "changes" / task, files)
    return f'cp -R {shlex.quote(str(shop.root))}/changes/"$LEGION_TASK"/. . && {SUBMIT}'


PYTHON = Package(
    "itsdangerous",
    "2.2.0",
    from_pypi,
    ignored="__pycache__/\n",
    addition={
        "src/itsdangerous/NAME.py": "def answer() -> int:\n    return 42\n",
        "tests/test_NAME.py": "from itsdangerous.NAME import answer\n\n\n"
        "def test_answer() -> None:\n    assert answer() == 42\n",
    },
    mistake=("src/itsdangerous/signer.py", "return hmac.compare_digest(", "return True or ("),
)

NODE = Package(
    "fastq",
    "1.17.1",
    from_npm,
    ignored="node_modules/\n.nyc_output/\ncoverage/\n",
    addition={
        "NAME.js": "module.exports = 42\n",
        "test/NAME.test.js": "require('tape')('NAME', function (t) {\n"
        "  t.equal(require('../NAME'), 42)\n  t.end()\n})\n",
    },
    mistake=("queue.js", "return _running\n", "return _running + 1\n"),
)

TYPESCRIPT = Package(
    "prices",
    "5.6.3",
    with_tsc,
    ignored="node_modules/\ndist/\n",
    addition={
        "src/NAME.ts": "export const answer: number = 42;\n",
        "test/NAME.test.js": 'import assert from "node:assert";\nimport { answer } from "../dist/NAME.js";\n'
        "assert.equal(answer, 42);\n",
    },
    mistake=("src/price.ts", "3 * count", "4 * count"),
)

RUST = Package(
    "serde_urlencoded",
    "0.7.1",
    from_crates,
    ignored="/target\n",
    addition={
        "src/bin/NAME.rs": 'fn main() {\n    print!("{}", serde_urlencoded::to_string([("a", 42)]).unwrap());\n}\n',
        "tests/NAME.rs": "#[test]\nfn it_runs() {\n"
        '    let ran = std::process::Command::new(env!("CARGO_BIN_EXE_NAME")).output();\n'
        '    assert_eq!(ran.unwrap().stdout, b"a=42");\n}\n',
    },
    mistake=("src/ser/part.rs", '{ "true" } else { "false" }', '{ "false" } else { "true" }'),
)
