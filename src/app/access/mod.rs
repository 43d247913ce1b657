//! Who is asking, and what they may change.

mod actor;
mod identify;
mod tokens;

pub use actor::{Actor, Owned, Role};
pub use identify::Credential;
use sha2::{Digest, Sha256};
pub use tokens::{IssuedToken, NewToken, RevokeToken};

/// 256 random bits. The prefix lets a secret scanner find one that has leaked.
fn new_secret() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gives no randomness: {error}"))?;
    Ok(format!("lastreader_{}", hex::encode(bytes)))
}

/// Secrets are too random to guess, so the hash needs no salt and need not be slow.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret.trim()))
}
