use super::*;

fn text(content: &str) -> Asset {
    AssetSource::Text(content.into()).into()
}

fn at(path: &Path) -> Archive {
    ArchiveSource::Path(path.to_str().unwrap().into()).into()
}

fn members<const N: usize>(members: [(&str, ArchiveMember); N]) -> Archive {
    ArchiveSource::Members(members.into_iter().map(|(name, member)| (name.to_owned(), member)).collect()).into()
}

fn site() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("css")).unwrap();
    std::fs::write(folder.path().join("css/site.css"), "p {}").unwrap();
    std::fs::write(folder.path().join("index.html"), "hello").unwrap();
    folder
}

#[test]
fn an_asset_hashes_as_its_content() {
    let mut value = Value::from(vec![Value::from(text("abc")).secret()]);
    assert!(has_unhashed(&value));
    hash_all(&mut value).unwrap();
    let hash = Some("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".into());
    assert_eq!(value, Value::from(vec![Value::from(Asset { hash, ..text("abc") }).secret()]));
    assert!(!has_unhashed(&value));
}

/// The figure is the SHA-256 of what Go's `archive/tar` writes for these two files at mode 0600.
#[test]
fn a_folder_hashes_as_the_tar_that_go_writes() {
    let folder = site();
    assert_eq!(
        hash_archive(&at(folder.path())).unwrap(),
        "9aa9f89db3d18d3cc27ad42c2e5eef06fc62763e9b8bbba866600f2531796936"
    );
}

#[test]
fn a_folder_and_a_list_of_the_same_files_give_the_same_zip() {
    let folder = site();
    let css = members([("site.css", ArchiveMember::Asset(text("p {}")))]);
    let listed = members([("css", ArchiveMember::Archive(css)), ("index.html", ArchiveMember::Asset(text("hello")))]);
    let nested = members([(".", ArchiveMember::Archive(at(folder.path())))]);
    assert_eq!(zip(&listed).unwrap(), zip(&nested).unwrap());

    let packed = tempfile::Builder::new().suffix(".zip").tempfile().unwrap();
    std::fs::write(packed.path(), zip(&listed).unwrap()).unwrap();
    let expected = [("css/site.css".to_owned(), b"p {}".to_vec()), ("index.html".to_owned(), b"hello".to_vec())];
    assert_eq!(tree::files(&at(packed.path())).unwrap(), expected);
}

#[cfg(unix)]
#[test]
fn a_link_back_to_an_enclosing_folder_is_not_followed() {
    let folder = site();
    std::os::unix::fs::symlink(folder.path(), folder.path().join("css/up")).unwrap();
    assert_eq!(tree::files(&at(folder.path())).unwrap().len(), 2);
}

#[test]
fn relative_paths_start_at_the_anchor() {
    let folder = site();
    let mut value = Value::from(Asset::from(AssetSource::Path("index.html".into())));
    anchor(&mut value, folder.path());
    let Value::Asset(asset) = value else { panic!("{value:?}") };
    assert_eq!(read(&asset).unwrap(), b"hello");
}

#[test]
fn a_missing_file_is_named() {
    let error = hash_all(&mut Asset::from(AssetSource::Path("no/such.txt".into())).into()).unwrap_err();
    assert_eq!(error.message, "cannot read `no/such.txt`");
}

#[test]
fn an_error_leaves_out_the_credentials_in_a_url() {
    let error = hash_archive(&ArchiveSource::Uri("https://me:hunter2@127.0.0.1/site.rar?sig=hunter2".into()).into());
    assert_eq!(error.unwrap_err().message, "the archive `https://127.0.0.1/site.rar` is not a folder or a packed file");
}

#[test]
fn a_tar_that_was_gzipped_in_pieces_is_read_to_its_end() {
    let mut tar = tar::Builder::new(Vec::new());
    let folder = site();
    for name in ["index.html", "css/site.css"] {
        tar.append_path_with_name(folder.path().join(name), name).unwrap();
    }
    let packed = tempfile::Builder::new().suffix(".tgz").tempfile().unwrap();
    for piece in tar.into_inner().unwrap().chunks(2 * TAR_BLOCK) {
        flate2::write::GzEncoder::new(&packed, flate2::Compression::fast()).write_all(piece).unwrap();
    }
    assert_eq!(tree::files(&at(packed.path())).unwrap().len(), 2);
}
