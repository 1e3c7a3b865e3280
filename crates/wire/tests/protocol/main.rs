#![allow(clippy::unwrap_used)]

mod conformance;
mod generated;

use std::path::Path;

fn our_definitions() -> protox::Compiler {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("proto");
    let mut files: Vec<_> = std::fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut compiler = protox::Compiler::new([directory]).unwrap();
    compiler.include_source_info(true).include_imports(true).open_files(files).unwrap();
    compiler
}
