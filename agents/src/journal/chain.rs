//! The hash chain of each enactment, and the host's own.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::{JournalError, Kind, Row};

/// The first half of a SHA-256.
pub(crate) type Hash = [u8; 16];

/// The latest hash of each chain that is still open.
#[derive(Default)]
pub(crate) struct Chains {
    heads: FxHashMap<u64, Hash>,
    bytes: Vec<u8>,
}

impl Chains {
    pub fn resume(&mut self, enactment: u64, hash: Hash) {
        self.heads.insert(enactment, hash);
    }

    /// Adds a row to its chain, and gives the hash that it must have.
    #[inline]
    pub fn extend(&mut self, row: &Row<'_>) -> Hash {
        let (head, bytes) = (self.heads.entry(row.enactment).or_default(), &mut self.bytes);
        bytes.clear();
        bytes.extend_from_slice(head);
        for number in
            [row.position, row.enactment, row.sequence, row.time.as_micros().cast_unsigned()]
        {
            bytes.extend_from_slice(&number.to_le_bytes());
        }
        for text in [row.kind.name(), row.role, row.name, row.fields, row.detail] {
            bytes.extend_from_slice(text.as_bytes());
            // No UTF-8 text holds this byte.
            bytes.push(0xff);
        }
        head.copy_from_slice(&Sha256::digest(bytes)[..size_of::<Hash>()]);
        *head
    }

    #[inline]
    pub fn verify(&mut self, row: &Row<'_>) -> Result<(), JournalError> {
        if self.extend(row) == row.hash {
            return Ok(());
        }
        let what = if row.kind == Kind::Started {
            "it"
        } else {
            "it, or the record before it in its chain,"
        };
        Err(row.damaged(format!(
            "its hash does not match, so {what} was changed, reformatted or removed"
        )))
    }

    #[inline]
    pub fn close(&mut self, enactment: u64) {
        self.heads.remove(&enactment);
    }
}
