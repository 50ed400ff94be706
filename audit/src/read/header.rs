//! Finding the header of a table, below any title.

use crate::AuditError;
use crate::error::quoted;
use crate::layout::Layout;

const HEADERS_SHOWN: usize = 12;

pub(super) struct Search<'a> {
    blank: &'a Layout,
    /// What the likeliest row so far lacks, and its cells.
    nearest: Option<(Vec<String>, Vec<String>)>,
}

impl<'a> Search<'a> {
    pub fn new(blank: &'a Layout) -> Self {
        Self { blank, nearest: None }
    }

    pub fn is_header(&mut self, cells: &[String]) -> bool {
        let mut layout = self.blank.clone();
        cells.iter().enumerate().for_each(|(column, header)| layout.offer(header, column));
        let lacks = layout.lacks();
        if lacks.is_empty() {
            return true;
        }
        let filled =
            |cells: &[String]| cells.iter().filter(|it| !it.trim().is_empty()).count().min(3);
        let is_nearer = |(fewest, best): &(Vec<_>, Vec<_>)| {
            (lacks.len(), filled(best)) < (fewest.len(), filled(cells))
        };
        if self.nearest.as_ref().is_none_or(is_nearer) {
            self.nearest = Some((lacks, cells.to_vec()));
        }
        false
    }

    pub fn failure(self) -> AuditError {
        let Some((lacks, cells)) = self.nearest else {
            return AuditError::Log("it is empty".into());
        };
        let shown: Vec<_> = cells.iter().take(HEADERS_SHOWN).map(|it| quoted(it.trim())).collect();
        let more = if cells.len() > HEADERS_SHOWN { " and more" } else { "" };
        AuditError::Log(format!(
            "{}; its columns seem to be {}{more}",
            lacks.join(", "),
            shown.join(", ")
        ))
    }
}
