//! Writing a journal of enactments that took place without a host.

use std::path::Path;

use handsel_engine::{Enactment, Graph, Move, Time};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::{Backend, Chains, JournalError, Lines, Plan, Row, Sqlite};
use crate::ledger::outcomes;
use crate::record::{Ending, Happening, Record, Sent, Shift};

const ENACTMENTS_IN_A_COMMIT: u64 = 4_096;

/// A new journal, to which whole enactments are added one after another.
pub struct Transcript {
    backend: Sqlite,
    graph: Graph,
    lines: Lines,
    chains: Chains,
    written: u64,
    enactments: u64,
}

/// What is known of an enactment besides its moves.
pub struct Particulars {
    /// Its name where it was recorded. No two in a journal have the same.
    pub key: SmolStr,
    /// For each role.
    pub players: Vec<SmolStr>,
    pub began: Time,
    /// Up to when it is known.
    pub until: Time,
}

impl Transcript {
    /// The file must be new or empty.
    pub fn create(path: &Path, graph: Graph, now: Time) -> Result<Self, JournalError> {
        let (mut backend, mut lines) = (Sqlite::write(path, None)?, Lines::default());
        if backend.tail()?.position > 0 {
            return Err(std::io::Error::from(std::io::ErrorKind::AlreadyExists).into());
        }
        let cast = graph.protocol().roles().iter().map(|role| (role.clone(), None)).collect();
        lines.edition(0, &Plan::new(&graph, Vec::new(), cast, false), now);
        Ok(Self { backend, graph, lines, chains: Chains::default(), written: 0, enactments: 0 })
    }

    /// `moves` has the timeouts too, each at a time after it was due.
    pub fn add<'a>(
        &mut self,
        Particulars { key, players, began, until }: Particulars,
        moves: impl IntoIterator<Item = (Move<'a>, Time)>,
    ) -> Result<(), JournalError> {
        self.graph.refresh();
        self.enactments += 1;
        let Self { graph, lines, enactments: number, .. } = self;
        let (protocol, id) =
            (graph.protocol(), crate::id::new(crate::digest::of_text(&key), *number));
        let (mut enactment, mut sequence, mut latest) = (Enactment::begin(graph, began), 0, began);
        let mut note = |sequence, time: Time, happening| {
            latest = latest.max(time);
            let record =
                Record { enactment: id, number: *number, sequence, time: latest, happening };
            lines.record(record, 0, false);
        };
        let players: IndexMap<_, _> = protocol.roles().iter().cloned().zip(players).collect();
        let changes = Shift::all(protocol, graph.opening());
        note(0, began, Happening::Started { players, changes, key: Some(key), until_quiet: false });
        for (step, time) in moves {
            let refused = |why| JournalError::Storage(format!("enactment {number}: {why}").into());
            let due = enactment.next_deadline(graph).map_or(time, |(_, due)| due);
            let consequences = enactment.step(graph, step, time).map_err(refused)?;
            let happening = match step {
                Move::Send(message, fields) => {
                    Happening::Sent(Sent::of(protocol, message, fields, consequences))
                }
                Move::Timeout(_) => Happening::TimedOut {
                    timeout: protocol.event_name(step.parts().0),
                    due,
                    changes: Shift::all(protocol, consequences),
                },
            };
            sequence += 1;
            note(sequence, time, happening);
        }
        let node = enactment.node(graph);
        let (complete, outcomes) = (node.is_complete(), outcomes(graph, node));
        note(
            sequence,
            until,
            Happening::Ended { ending: Ending::LogEnds, complete, outcomes, lingers: false },
        );
        if self.enactments.is_multiple_of(ENACTMENTS_IN_A_COMMIT) { self.commit() } else { Ok(()) }
    }

    /// Without this, the last enactments are not stored.
    pub fn finish(mut self) -> Result<(), JournalError> {
        self.commit()
    }

    fn commit(&mut self) -> Result<(), JournalError> {
        let rows: Vec<_> = self.lines.rows(self.written + 1).collect();
        let hashes = rows.iter().map(|(row, closes)| {
            let hash = self.chains.extend(row);
            closes.then(|| self.chains.close(row.enactment));
            hash
        });
        let hashes: Vec<_> = hashes.collect();
        let rows =
            rows.iter().zip(&hashes).map(|((row, closes), hash)| (Row { hash, ..*row }, *closes));
        self.backend.commit(&rows.collect::<Vec<_>>(), &self.lines)?;
        self.written += hashes.len() as u64;
        self.lines.clear();
        Ok(())
    }
}
