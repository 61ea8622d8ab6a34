//! Links the release programs statically on Linux with glibc.
//!
//! The hook runs on every tool call, and loading shared libraries is a large part of its time. Rust's own
//! `crt-static` cannot be asked for by a package, so `cargo install` would never use it. This has the same
//! effect: a linker script in the place of each shared library names its archive. `LEGION_LINK=dynamic`
//! turns it off.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 8] =
    ["libc.a", "libdl.a", "libgcc.a", "libgcc_eh.a", "libm.a", "libpthread.a", "librt.a", "libutil.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=LEGION_LINK");
    let var = |name| env::var(name).unwrap_or_default();
    let wanted = var("PROFILE") == "release" && var("LEGION_LINK") != "dynamic";
    let usual = var("TARGET").ends_with("-linux-gnu")
        && var("TARGET") == var("HOST")
        && var("RUSTC_LINKER").is_empty();
    let archives: Option<Vec<String>> = ARCHIVES.into_iter().map(locate).collect();
    if let Some(archives) = archives.filter(|_| wanted && usual && locate("rcrt1.o").is_some()) {
        for name in SHARED {
            fs::write(
                Path::new(&var("OUT_DIR")).join(format!("lib{name}.so")),
                format!("GROUP({})\n", archives.join(" ")),
            )?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", var("OUT_DIR"));
        println!("cargo::rustc-link-arg-bins=-static-pie");
    }
    Ok(())
}

/// Where the C compiler has `file`. Some distributions leave the archives to another package.
fn locate(file: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name={file}")).output().ok()?.stdout;
    Some(String::from_utf8(answer).ok()?.trim().to_owned()).filter(|path| path.starts_with('/'))
}
