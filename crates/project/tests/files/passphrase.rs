use std::sync::{Arc, Mutex};

use purlin_project::{Keyring, PassphraseRequest, SANDBOX_SALT};

// Made with Node's crypto module, from the published description of the format.
const PASSPHRASE: &str = "correct horse battery staple";
const SALT: &str = "v1:3fZEszKzzQA=:v1:VYWLyXaRhltHJTTu:7OElPGTCdeCDL9ip37tRXuYRRl0wjg==";
const CIPHERTEXT: &str = "v1:Jjlf+uUuwInO9aFA:j9Igl41Gsh4uWlUfn7RqwmOyV1fvFEDh";

async fn refusal(keyring: &Keyring, salt: &str) -> String {
    keyring.crypter(salt).unlock().await.err().unwrap().to_string()
}

#[tokio::test]
async fn a_wrong_answer_is_asked_again_and_a_right_one_only_once() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let prompt = move |request| {
        log.lock().unwrap().push(request);
        Ok(if request == PassphraseRequest::Retry { PASSPHRASE } else { "wrong" }.to_owned())
    };
    let keyring = Keyring::from_variables(|_| None, Some(Arc::new(prompt)));
    let (first, second) = (keyring.crypter(SALT), keyring.crypter(SALT));
    keyring.prepare(SALT);
    assert!(asked.lock().unwrap().is_empty());
    let (first, second) = tokio::join!(first.unlock(), second.unlock());
    assert_eq!(first.unwrap().decrypt(CIPHERTEXT).unwrap(), "hünter2");
    assert_eq!(second.unwrap().decrypt(CIPHERTEXT).unwrap(), "hünter2");
    assert_eq!(*asked.lock().unwrap(), [PassphraseRequest::Unlock, PassphraseRequest::Retry]);
}

#[tokio::test]
async fn a_new_salt_opens_with_the_same_passphrase_from_a_file() {
    let keyring = Keyring::with_passphrase("sésame");
    let salt = keyring.new_salt().await.unwrap();
    let cipher = keyring.crypter(&salt).unlock().await.unwrap();
    let ciphertext = cipher.encrypt("x").unwrap();
    assert_ne!(ciphertext, cipher.encrypt("x").unwrap());
    assert!(cipher.decrypt(CIPHERTEXT).unwrap_err().message.contains("another stack"));

    let file = tempfile::NamedTempFile::new().unwrap();
    fs_err::write(file.path(), "\u{feff}sésame\r\n").unwrap();
    let variables = |name: &str| Some(if name.ends_with("_FILE") { file.path().to_str()? } else { "" }.to_owned());
    let cipher = Keyring::from_variables(variables, None).crypter(&salt).unlock().await.unwrap();
    assert_eq!(cipher.decrypt(&ciphertext).unwrap(), "x");
}

#[tokio::test]
async fn each_way_of_having_no_key_has_its_message() {
    let wrong = Keyring::from_variables(|name| (name == "PULUMI_CONFIG_PASSPHRASE").then(String::new), None);
    assert!(refusal(&wrong, SALT).await.starts_with("incorrect passphrase\nhelp: PULUMI_CONFIG_PASSPHRASE must"));
    assert!(refusal(&wrong, &SALT[..20]).await.contains("`encryptionsalt` is damaged"));
    assert!(refusal(&Keyring::from_variables(|_| None, None), SALT).await.contains("need a passphrase"));
}

#[tokio::test]
async fn the_sandbox_key_is_that_of_the_empty_passphrase() {
    let ciphertext = Keyring::sandbox().crypter(SANDBOX_SALT).unlock().await.unwrap().encrypt("x").unwrap();
    let derived = Keyring::with_passphrase("").crypter(SANDBOX_SALT).unlock().await.unwrap();
    assert_eq!(derived.decrypt(&ciphertext).unwrap(), "x");
}
