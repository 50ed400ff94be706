//! Tables whose rows have a bar.

use askama::Template;

use super::words::{bounded, count, counted, share};
use crate::findings::{Commitment, Conduct, Debtor, Fate, Verdict};

const ROWS_SHOWN: usize = 40;

#[derive(Template)]
#[template(path = "bars.html")]
pub struct Bars {
    id: &'static str,
    /// Of the names, and then of each column of cells.
    headings: Vec<&'static str>,
    rows: Vec<Row>,
    left_out: usize,
}

#[derive(Default)]
struct Row {
    name: String,
    note: String,
    /// The number of an enactment on the page that shows it.
    example: Option<u64>,
    /// Each with its tone, and its percentage of the bar.
    segments: Vec<(&'static str, f64)>,
    cells: Vec<String>,
}

/// One thing that was counted.
pub struct Tally<'a> {
    pub name: &'a str,
    pub count: u64,
    pub tone: &'static str,
    pub example: Option<u64>,
}

fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Kept => "kept",
        Verdict::Late => "late",
        Verdict::Broken => "broken",
        Verdict::Neither => "neither",
    }
}

fn segments(parts: &[(&'static str, u64)], whole: u64) -> Vec<(&'static str, f64)> {
    let present = parts.iter().filter(|(_, count)| *count > 0);
    present.map(|(tone, count)| (*tone, 100.0 * *count as f64 / whole as f64)).collect()
}

impl Bars {
    fn new(id: &'static str, headings: Vec<&'static str>, mut rows: Vec<Row>) -> Self {
        let left_out = rows.len().saturating_sub(ROWS_SHOWN);
        rows.truncate(ROWS_SHOWN);
        Self { id, headings, rows, left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each as a share of `whole`. If they are too many, the commonest are shown.
    pub fn of_tallies(
        id: &'static str,
        [thing, unit]: [&'static str; 2],
        mut tallies: Vec<Tally<'_>>,
        whole: u64,
    ) -> Self {
        if tallies.len() > ROWS_SHOWN {
            tallies.sort_by_key(|tally| std::cmp::Reverse(tally.count));
        }
        let rows = tallies.iter().map(|tally| Row {
            name: bounded(tally.name),
            example: tally.example,
            segments: segments(&[(tally.tone, tally.count)], whole),
            cells: vec![count(tally.count), share(tally.count, whole)],
            ..Row::default()
        });
        Self::new(id, vec![thing, unit, "share"], rows.collect())
    }

    /// With a column for each fate that some instance met.
    pub fn of_commitments(
        commitments: &[Commitment],
        example: impl Fn(&Commitment) -> Option<u64>,
    ) -> Self {
        let is_met = |fate: &Fate| commitments.iter().any(|it| it.fates[*fate] > 0);
        let fates: Vec<_> = Fate::ALL.into_iter().filter(is_met).collect();
        let mut commitments: Vec<_> = commitments.iter().collect();
        if commitments.len() > ROWS_SHOWN {
            commitments.sort_by_key(|it| (it.first_broken.is_none(), it.fates.total() == 0));
        }
        let rows = commitments.into_iter().map(|commitment| {
            let (counts, total) = (&commitment.fates, commitment.fates.total());
            let parts: Vec<_> = fates.iter().map(|it| (tone(it.verdict()), counts[*it])).collect();
            Row {
                name: bounded(&commitment.name),
                note: bounded(&commitment.terms),
                example: example(commitment),
                segments: segments(&parts, total),
                cells: [total].into_iter().chain(parts.iter().map(|it| it.1)).map(count).collect(),
            }
        });
        let headings = ["commitment", "instances"].into_iter();
        let headings = headings.chain(fates.iter().map(|fate| fate.name()));
        Self::new("fates", headings.collect(), rows.collect())
    }

    pub fn of_debtors<'a>(id: &'static str, debtors: impl IntoIterator<Item = &'a Debtor>) -> Self {
        let rows = debtors.into_iter().map(|Debtor { name, agents, conduct }| {
            let Conduct { kept, late, broken, neither } = *conduct;
            let parts = [("kept", kept), ("late", late), ("broken", broken)];
            let counts = [kept, late, broken, neither].map(count).into_iter();
            Row {
                name: bounded(name),
                note: if *agents > 1 { counted(*agents, "agent") } else { String::new() },
                example: None,
                segments: segments(&parts, conduct.owed()),
                cells: counts.chain([share(kept, conduct.owed())]).collect(),
            }
        });
        let headings = vec!["debtor", "kept", "late", "broken", "neither", "kept of owed"];
        Self::new(id, headings, rows.collect())
    }
}
