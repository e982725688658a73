//! Makes a repeated write return its first reply.
//!
//! A reply names items, and it must outlive their being forgotten. So the store gets neither the
//! key nor the request, and the reply is encrypted under both: only a true repeat can read it.

use rand::rngs::ChaCha20Rng;
use rand::{Rng, SeedableRng};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_128;

use super::{Error, Outcome, Registry};
use crate::store::Receipt;

/// A client's `Idempotency-Key`, with a fingerprint of the request that it came with.
#[derive(Clone)]
pub struct Idempotency {
    key: [u8; 32],
    fingerprint: [u8; 32],
}

fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

impl Idempotency {
    /// `request` is whatever tells requests apart, such as the method, the path and the body.
    pub fn new(key: &[u8], request: &[&[u8]]) -> Self {
        let hashes: Vec<_> = request.iter().map(|part| XxHash3_128::oneshot(part).to_le_bytes()).collect();
        Self { key: digest(&[key]), fingerprint: digest(&[hashes.as_flattened()]) }
    }

    /// The key as it counts for one memory or one name.
    pub(super) fn within(&self, scope: &str) -> Self {
        Self { key: digest(&[&self.key, scope.as_bytes()]), ..*self }
    }

    fn id(&self) -> Vec<u8> {
        digest(&[b"id", &self.key])[..16].into()
    }

    fn proof(&self) -> Vec<u8> {
        digest(&[b"proof", &self.key, &self.fingerprint])[..16].into()
    }

    /// Encrypts or decrypts.
    fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = vec![0; bytes.len()];
        ChaCha20Rng::from_seed(digest(&[b"reply", &self.key, &self.fingerprint])).fill_bytes(&mut masked);
        masked.iter_mut().zip(bytes).for_each(|(mask, byte)| *mask ^= byte);
        masked
    }

    pub(super) fn receipt(&self, reply: &impl Serialize) -> Receipt {
        let reply = serde_json::to_vec(reply).expect("replies serialise");
        Receipt { id: self.id(), proof: self.proof(), reply: self.mask(&reply) }
    }
}

impl Registry {
    /// The first reply, if this request was applied before. Call it after reading the memory's
    /// state: then a repeat that this misses makes the commit conflict.
    pub(super) async fn replay<T: DeserializeOwned>(
        &self,
        key: Option<&Idempotency>,
    ) -> Result<Option<Outcome<T>>, Error> {
        let Some(key) = key else { return Ok(None) };
        let Some(receipt) = self.0.store.receipt(&key.id()).await.map_err(Error::unavailable)? else {
            return Ok(None);
        };
        if receipt.proof != key.proof() {
            return Err(Error::KeyReused);
        }
        match serde_json::from_slice(&key.mask(&receipt.reply)) {
            Ok(reply) => Ok(Some(Outcome { reply, replayed: true })),
            Err(_) => Err(Error::Unavailable("this request was applied before, but its reply is damaged".into())),
        }
    }
}
