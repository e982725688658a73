//! Makes a repeated write return its first reply.
//!
//! A reply names items, and it must outlive their being forgotten. So the store gets neither the
//! key nor the request, and the reply is encrypted under both: only a true repeat can read it.

use rand::rngs::ChaCha20Rng;
use rand::{Rng, SeedableRng};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_128;

use super::{Error, Outcome, Registry};
use crate::store::Receipt;

const PROOF: &[u8] = b"sealed proof";
const FORMAT_1_PROOF: &[u8] = b"proof";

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

    /// Shows which request a receipt is for, and in which format.
    fn proof(&self, label: &[u8]) -> Vec<u8> {
        digest(&[label, &self.key, &self.fingerprint])[..16].into()
    }

    fn cipher(&self) -> LessSafeKey {
        let key = digest(&[b"sealed reply", &self.key, &self.fingerprint]);
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).expect("the digest is as long as a key"))
    }

    /// The reply is kept as its ciphertext, its tag and then its nonce.
    pub(super) fn receipt(&self, reply: &impl Serialize) -> Receipt {
        let (mut reply, nonce) = (serde_json::to_vec(reply).expect("replies serialise"), rand::random());
        let sealed =
            self.cipher().seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut reply);
        sealed.expect("a reply is far shorter than the cipher's limit");
        reply.extend(nonce);
        Receipt { id: self.id(), proof: self.proof(PROOF), reply }
    }

    fn open(&self, mut reply: Vec<u8>) -> Option<Vec<u8>> {
        let (sealed, nonce) = reply.split_last_chunk_mut::<NONCE_LEN>()?;
        Some(self.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed).ok()?.into())
    }

    /// Format 1 only masked its replies. They cannot be sealed anew, since the store lacks their keys.
    fn unmask(&self, reply: &[u8]) -> Vec<u8> {
        let mut mask = vec![0; reply.len()];
        ChaCha20Rng::from_seed(digest(&[b"reply", &self.key, &self.fingerprint])).fill_bytes(&mut mask);
        mask.iter().zip(reply).map(|(mask, byte)| mask ^ byte).collect()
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
        let reply = match receipt.proof {
            proof if proof == key.proof(PROOF) => key.open(receipt.reply),
            proof if proof == key.proof(FORMAT_1_PROOF) => Some(key.unmask(&receipt.reply)),
            _ => return Err(Error::KeyReused),
        };
        match reply.and_then(|reply| serde_json::from_slice(&reply).ok()) {
            Some(reply) => Ok(Some(Outcome { reply, replayed: true })),
            None => Err(Error::Unavailable("this request was applied before, but its reply is damaged".into())),
        }
    }
}
