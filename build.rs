//! Names the code that a checkpoint depends on, and links the release programs statically on Linux with glibc.
//!
//! The hook runs on every tool call, and loading shared libraries is a large part of its time. Rust's own
//! `crt-static` cannot be asked for by a package, so `cargo install` would never use it. This has the same
//! effect: a linker script in the place of each shared library names its archive. The programs also get a
//! fixed address, since relocating them writes to over a hundred pages at each start. `LEGION_LINK=dynamic`
//! turns both off.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 8] =
    ["libc.a", "libdl.a", "libgcc.a", "libgcc_eh.a", "libm.a", "libpthread.a", "librt.a", "libutil.a"];

fn main() -> io::Result<()> {
    name_the_team_code()?;
    link_statically()
}

/// A team's checkpoint is used only by programs whose `team` module is the one that wrote it.
fn name_the_team_code() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/team");
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    hash_tree(Path::new("src/team"), &mut hasher)?;
    println!("cargo::rustc-env=LEGION_TEAM_CODE={:x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut inside = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    inside.sort();
    inside.iter().try_for_each(|path| hash_tree(path, hasher))
}

fn link_statically() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=LEGION_LINK");
    let var = |name| env::var(name).unwrap_or_default();
    let wanted = var("PROFILE") == "release" && var("LEGION_LINK") != "dynamic";
    let usual = var("TARGET").ends_with("-linux-gnu")
        && var("TARGET") == var("HOST")
        && var("RUSTC_LINKER").is_empty();
    let archives: Option<Vec<String>> = ARCHIVES.into_iter().map(locate).collect();
    if let Some(archives) = archives.filter(|_| wanted && usual && locate("crtbeginT.o").is_some()) {
        for name in SHARED {
            fs::write(
                Path::new(&var("OUT_DIR")).join(format!("lib{name}.so")),
                format!("GROUP({})\n", archives.join(" ")),
            )?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", var("OUT_DIR"));
        println!("cargo::rustc-link-arg-bins=-static");
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // Rust refers to this weakly, and without it copies the whole process to start a program in another folder.
        println!("cargo::rustc-link-arg-bins=-Wl,--undefined=posix_spawn_file_actions_addchdir_np");
    }
    Ok(())
}

/// Where the C compiler has `file`. Some distributions leave the archives to another package.
fn locate(file: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name={file}")).output().ok()?.stdout;
    Some(String::from_utf8(answer).ok()?.trim().to_owned()).filter(|path| path.starts_with('/'))
}
