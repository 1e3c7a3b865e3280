use std::fs;
use std::path::Path;

#[test]
fn generated_code_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = tempfile::tempdir().unwrap();
    tonic_prost_build::configure()
        .bytes(".")
        .emit_rerun_if_changed(false)
        .out_dir(scratch.path())
        .compile_fds(protox::compile(["terraform.proto"], [root.join("proto")]).unwrap())
        .unwrap();
    let fresh = fs::read_to_string(scratch.path().join("terraform.rs")).unwrap();
    let committed = root.join("src/host/proto.rs");
    if std::env::var_os("PURLIN_REGENERATE").is_some() {
        fs::write(&committed, &fresh).unwrap();
    }
    assert!(fs::read_to_string(committed).unwrap() == fresh, "run this test with PURLIN_REGENERATE=1");
}
