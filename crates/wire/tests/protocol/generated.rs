use std::fs;
use std::path::Path;

#[test]
fn generated_code_is_current() {
    let scratch = tempfile::tempdir().unwrap();
    tonic_prost_build::configure()
        .btree_map(".")
        .emit_rerun_if_changed(false)
        .out_dir(scratch.path())
        .compile_fds(crate::our_definitions().file_descriptor_set())
        .unwrap();
    let fresh = fs::read_to_string(scratch.path().join("pulumirpc.rs")).unwrap();
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/generated/pulumirpc.rs");
    if std::env::var_os("PURLIN_REGENERATE").is_some() {
        fs::write(&committed, &fresh).unwrap();
    }
    assert!(fs::read_to_string(committed).unwrap() == fresh, "run this test with PURLIN_REGENERATE=1");
}
