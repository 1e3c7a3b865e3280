//! Lists the source of the Rust SDK, which the binary carries.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The SDK, and the crates of this workspace that it depends on.
const CRATES: [&str; 3] = ["sdk", "model", "wire"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut listing = String::new();
    for name in CRATES {
        let folder = Path::new("..").join(name);
        println!("cargo::rerun-if-changed={}", folder.join("src").display());
        let include = |file: &Path| {
            format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {:?}))", folder.join(file))
        };
        let files = files_under(&folder, "src".as_ref())?;
        let files: String = files.iter().map(|file| format!("({file:?}, {}),", include(file))).collect();
        let manifest = include("Cargo.toml".as_ref());
        listing += &format!("Crate {{ name: \"purlin-{name}\", manifest: {manifest}, files: &[{files}] }},\n");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk_source.rs"), format!("&[{listing}]"))?)
}

/// The Rust files under `folder`, which is relative to `root` as they are.
fn files_under(root: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        let path = folder.join(entry?.file_name());
        match path.extension() {
            Some(extension) if extension == "rs" => files.push(path),
            _ if root.join(&path).is_dir() => files.extend(files_under(root, &path)?),
            _ => {}
        }
    }
    files.sort();
    Ok(files)
}
