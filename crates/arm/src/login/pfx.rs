//! Reads the keys and certificates of a PFX file (PKCS #12, RFC 7292), as OpenSSL, Windows and Key Vault write it.

use std::num::NonZeroU32;

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, InnerIvInit, KeyInit};
use ring::{digest, hmac, pbkdf2};

use super::der::{Malformed, Node};

const DATA: &str = "1.2.840.113549.1.7.1";
const ENCRYPTED_DATA: &str = "1.2.840.113549.1.7.6";
const KEY_BAG: &str = "1.2.840.113549.1.12.10.1.1";
const SHROUDED_KEY_BAG: &str = "1.2.840.113549.1.12.10.1.2";
const CERTIFICATE_BAG: &str = "1.2.840.113549.1.12.10.1.3";
const SHA1_TRIPLE_DES: &str = "1.2.840.113549.1.12.1.3";
const SHA1_RC2_40: &str = "1.2.840.113549.1.12.1.6";
const PBES2: &str = "1.2.840.113549.1.5.13";
const PBKDF2: &str = "1.2.840.113549.1.5.12";

#[derive(Debug, thiserror::Error)]
pub(super) enum PfxError {
    #[error("it is not a PFX file; `openssl pkcs12 -export` makes one from PEM")]
    Malformed,
    #[error("the password is wrong")]
    WrongPassword,
    #[error("it uses the unsupported algorithm {0}; export it again with AES-256 and SHA-256")]
    Unsupported(String),
}

impl From<Malformed> for PfxError {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

#[derive(Default)]
pub(super) struct Contents {
    /// In PKCS #8.
    pub(super) keys: Vec<Vec<u8>>,
    pub(super) certificates: Vec<Vec<u8>>,
}

/// The two forms in which the password is used.
struct Password<'a> {
    utf8: &'a str,
    utf16: Vec<u8>,
}

pub(super) fn open(file: &[u8], password: &str) -> Result<Contents, PfxError> {
    let parts = Node::parse(file)?.children()?;
    let [_, payload] = parts.get(1).ok_or(Malformed)?.fields()?;
    let payload = payload.fields::<1>()?[0].octets()?;
    let password = prove_password(password, parts.get(2).copied(), &payload)?;

    let mut contents = Contents::default();
    for safe in Node::parse(&payload)?.children()? {
        let [kind, content] = safe.fields()?;
        let [content] = content.fields()?;
        let bags = match kind.oid().as_str() {
            DATA => content.octets()?,
            ENCRYPTED_DATA => {
                let [_, algorithm, data] = content.fields::<2>()?[1].fields()?;
                decrypt(algorithm, &password, data.octets()?)?
            }
            other => return Err(PfxError::Unsupported(other.to_owned())),
        };
        for bag in Node::parse(&bags)?.children()? {
            contents.add(bag, &password)?;
        }
    }
    Ok(contents)
}

impl Contents {
    fn add(&mut self, bag: Node<'_>, password: &Password<'_>) -> Result<(), PfxError> {
        let [kind, value] = bag.fields()?;
        let [value] = value.fields()?;
        match kind.oid().as_str() {
            KEY_BAG => self.keys.push(without_attributes(value.whole)?),
            SHROUDED_KEY_BAG => {
                let [algorithm, data] = value.fields()?;
                self.keys.push(without_attributes(&decrypt(algorithm, password, data.octets()?)?)?);
            }
            CERTIFICATE_BAG => self.certificates.push(value.fields::<2>()?[1].fields::<1>()?[0].octets()?),
            _ => {}
        }
        Ok(())
    }
}

/// Windows adds a key usage attribute to the PKCS #8 structure, which not every reader accepts.
fn without_attributes(key: &[u8]) -> Result<Vec<u8>, Malformed> {
    let content = Node::parse(key)?.fields::<3>()?.map(|field| field.whole).concat();
    let length = u16::try_from(content.len()).map_err(|_| Malformed)?;
    Ok([&[0x30, 0x82][..], &length.to_be_bytes(), &content].concat())
}

/// Checks the file's MAC. Writers disagree on whether an empty password has a terminator, so both are tried.
fn prove_password<'a>(utf8: &'a str, mac: Option<Node<'_>>, payload: &[u8]) -> Result<Password<'a>, PfxError> {
    let terminated: Vec<u8> = utf8.encode_utf16().chain([0]).flat_map(u16::to_be_bytes).collect();
    let Some(mac) = mac else { return Ok(Password { utf8, utf16: terminated }) };
    let [tag, salt] = mac.fields()?;
    let rounds = mac.children()?.get(2).map_or(Ok(1), |rounds| rounds.count())?;
    let [algorithm, tag] = tag.fields()?;
    let algorithm = match algorithm.fields::<1>()?[0].oid().as_str() {
        "1.3.14.3.2.26" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "2.16.840.1.101.3.4.2.1" => hmac::HMAC_SHA256,
        "2.16.840.1.101.3.4.2.2" => hmac::HMAC_SHA384,
        "2.16.840.1.101.3.4.2.3" => hmac::HMAC_SHA512,
        other => return Err(PfxError::Unsupported(other.to_owned())),
    };
    let hash = algorithm.digest_algorithm();
    let proves = |utf16: &Vec<u8>| {
        let key = derive(hash, Purpose::Mac, utf16, salt.content, rounds, hash.output_len());
        hmac::verify(&hmac::Key::new(algorithm, &key), payload, tag.content).is_ok()
    };
    let utf16 = [Some(terminated), utf8.is_empty().then(Vec::new)].into_iter().flatten().find(proves);
    Ok(Password { utf8, utf16: utf16.ok_or(PfxError::WrongPassword)? })
}

fn decrypt(algorithm: Node<'_>, password: &Password<'_>, data: Vec<u8>) -> Result<Vec<u8>, PfxError> {
    let [scheme, parameters] = algorithm.fields()?;
    let legacy = |purpose, length| -> Result<Vec<u8>, Malformed> {
        let [salt, rounds] = parameters.fields()?;
        Ok(derive(&digest::SHA1_FOR_LEGACY_USE_ONLY, purpose, &password.utf16, salt.content, rounds.count()?, length))
    };
    match scheme.oid().as_str() {
        PBES2 => decrypt_pbes2(parameters, password.utf8, data),
        SHA1_TRIPLE_DES => cbc::<des::TdesEde3>(&legacy(Purpose::Key, 24)?, &legacy(Purpose::Iv, 8)?, data),
        SHA1_RC2_40 => cbc::<rc2::Rc2>(&legacy(Purpose::Key, 5)?, &legacy(Purpose::Iv, 8)?, data),
        other => Err(PfxError::Unsupported(other.to_owned())),
    }
}

fn decrypt_pbes2(parameters: Node<'_>, password: &str, data: Vec<u8>) -> Result<Vec<u8>, PfxError> {
    let [derivation, encryption] = parameters.fields()?;
    let ([kind, settings], [cipher, iv]) = (derivation.fields()?, encryption.fields()?);
    if kind.oid() != PBKDF2 {
        return Err(PfxError::Unsupported(kind.oid()));
    }
    let [salt, rounds] = settings.fields()?;
    let rounds = u32::try_from(rounds.count()?).ok().and_then(NonZeroU32::new).ok_or(Malformed)?;
    let function = settings.children()?.into_iter().find(|node| node.is_sequence()).map(Node::fields::<1>);
    let function = match function.transpose()?.map(|[id]| id.oid()).as_deref() {
        None | Some("1.2.840.113549.2.7") => pbkdf2::PBKDF2_HMAC_SHA1,
        Some("1.2.840.113549.2.9") => pbkdf2::PBKDF2_HMAC_SHA256,
        Some("1.2.840.113549.2.10") => pbkdf2::PBKDF2_HMAC_SHA384,
        Some("1.2.840.113549.2.11") => pbkdf2::PBKDF2_HMAC_SHA512,
        Some(other) => return Err(PfxError::Unsupported(other.to_owned())),
    };
    // A shorter key is a prefix of a longer one.
    let mut key = [0; 32];
    pbkdf2::derive(function, rounds, salt.content, password.as_bytes(), &mut key);
    match cipher.oid().as_str() {
        "2.16.840.1.101.3.4.1.2" => cbc::<aes::Aes128>(&key[..16], iv.content, data),
        "2.16.840.1.101.3.4.1.42" => cbc::<aes::Aes256>(&key, iv.content, data),
        other => Err(PfxError::Unsupported(other.to_owned())),
    }
}

fn cbc<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], mut data: Vec<u8>) -> Result<Vec<u8>, PfxError> {
    let cipher = C::new_from_slice(key).map_err(|_| Malformed)?;
    let mode = cbc::Decryptor::inner_iv_slice_init(cipher, iv).map_err(|_| Malformed)?;
    Ok(mode.decrypt_padded::<Pkcs7>(&mut data).map_err(|_| PfxError::WrongPassword)?.to_vec())
}

#[derive(Clone, Copy)]
enum Purpose {
    Key = 1,
    Iv = 2,
    Mac = 3,
}

/// The key derivation of RFC 7292, appendix B.2.
fn derive(
    hash: &'static digest::Algorithm,
    purpose: Purpose,
    password: &[u8],
    salt: &[u8],
    rounds: usize,
    length: usize,
) -> Vec<u8> {
    let size = hash.block_len();
    let fill =
        |bytes: &[u8]| -> Vec<u8> { bytes.iter().cycle().take(bytes.len().next_multiple_of(size)).copied().collect() };
    let mut input = [vec![purpose as u8; size], fill(salt), fill(password)].concat();
    let mut output = Vec::new();
    while output.len() < length {
        let block = (1..rounds).fold(digest::digest(hash, &input), |last, _| digest::digest(hash, last.as_ref()));
        output.extend(block.as_ref());
        let addend = fill(block.as_ref());
        for chunk in input[size..].chunks_mut(size) {
            let mut carry = 1;
            for (byte, add) in chunk.iter_mut().zip(&addend).rev() {
                let [high, low] = (u16::from(*byte) + u16::from(*add) + carry).to_be_bytes();
                (*byte, carry) = (low, u16::from(high));
            }
        }
    }
    output.truncate(length);
    output
}
