//! A choice between two ways to read a cell, which other cells of the log may settle.

use crate::error::quoted;

pub(crate) struct Convention {
    given: Option<usize>,
    /// What is unclear, and the option that says it.
    question: &'static str,
    /// For each way, the first row that can be read in no other.
    proofs: [Option<u32>; 2],
    /// The first cell that can be read in both.
    doubt: Option<(u32, String)>,
    /// Whether the first way may be assumed for all such cells, if nothing speaks against it.
    is_presumed: bool,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Settled {
    AsRead,
    /// The log must be read again, in the second way.
    Otherwise,
}

impl Convention {
    pub fn new(given: Option<usize>, question: &'static str) -> Self {
        Self { given, question, proofs: [None; 2], doubt: None, is_presumed: true }
    }

    /// Of a cell's two readings, the one to go on with.
    #[inline]
    pub fn pick<T: PartialEq>(
        &mut self,
        [first, second]: [Option<T>; 2],
        (text, row): (&str, u32),
        is_presumed: bool,
    ) -> Option<T> {
        match (self.given, &first, &second) {
            (Some(0), ..) => return first,
            (Some(_), ..) => return second,
            _ if first == second => {}
            (_, Some(_), Some(_)) => {
                if self.doubt.is_none() || self.is_presumed && !is_presumed {
                    self.doubt = Some((row, quoted(text)));
                }
                self.is_presumed &= is_presumed;
            }
            _ => _ = self.proofs[usize::from(first.is_none())].get_or_insert(row),
        }
        first.or(second)
    }

    pub fn doubtful_row(&self) -> u32 {
        self.doubt.as_ref().map_or(0, |(row, _)| *row)
    }

    pub fn question(&self) -> String {
        let cell = self.doubt.as_ref().map_or("", |(_, cell)| cell);
        format!("{cell} {}", self.question)
    }

    pub fn settle(&self) -> Result<Settled, String> {
        match self.proofs {
            _ if self.doubt.is_none() => Ok(Settled::AsRead),
            [Some(_), None] => Ok(Settled::AsRead),
            [None, Some(_)] => Ok(Settled::Otherwise),
            [None, None] if self.is_presumed => Ok(Settled::AsRead),
            [None, None] => Err(self.question()),
            [Some(one), Some(other)] => {
                Err(format!("{}; rows {one} and {other} disagree about it", self.question()))
            }
        }
    }
}
