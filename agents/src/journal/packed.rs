//! A row whose text lies in a buffer with that of others, so that a batch of them changes threads
//! with nothing allocated or freed for each.

use handsel_engine::Time;

use super::{Kind, Row};

#[derive(Clone, Copy)]
pub(super) struct Packed {
    pub enactment: u64,
    pub sequence: u64,
    pub time: Time,
    pub kind: Kind,
    /// Of its role, name, fields and detail.
    pub lengths: [usize; 4],
}

impl Packed {
    /// Takes its text off the front of `buffer`.
    #[inline]
    pub fn unpack<'a>(self, position: u64, buffer: &mut &'a str, hash: &'a [u8]) -> Row<'a> {
        let Self { enactment, sequence, time, kind, lengths } = self;
        let [role, name, fields, detail] = lengths.map(|length| {
            let text;
            (text, *buffer) = buffer.split_at(length);
            text
        });
        Row { position, enactment, sequence, time, kind, role, name, fields, detail, hash }
    }
}
