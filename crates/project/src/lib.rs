//! Project files, stack config and passphrase secrets.
