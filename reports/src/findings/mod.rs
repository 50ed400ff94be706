//! What a journal's enactments come to, as data. Nothing here knows of HTML.

mod census;
mod debtors;
mod fate;
mod stalls;
mod story;
mod times;

use handsel_agents::journal::{Cut, JournalError, Reader, Selection};
use handsel_engine::{Duration, Time};
use indexmap::IndexMap;
use smol_str::SmolStr;

pub use self::census::Census;
pub use self::debtors::{Conduct, Debtor, Debtors};
pub use self::fate::{Fate, Fates, Verdict};
pub use self::stalls::{Part, Stall, Stalls};
pub use self::story::{Act, Frame, Story};
pub use self::times::Times;

const STORIES_PICKED: usize = 10;

/// The totals of a journal. Their size does not grow with its enactments.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// Those that are over, which alone are counted as complete, limited, stalled or by outcome.
    pub ended: u64,
    pub complete: u64,
    pub limited: u64,
    /// Those that end where a log does.
    pub audited: u64,
    pub open: u64,
    pub refusals: u64,
    pub policy_failures: u64,
    /// The earliest and the latest time of an enactment's record.
    pub span: Option<(Time, Time)>,
    /// Each edition's protocol, and how many enactments began under it.
    pub editions: Vec<(SmolStr, u64)>,
    pub outcomes: IndexMap<SmolStr, Outcome>,
    pub without_outcome: u64,
    /// How often each was sent.
    pub messages: IndexMap<SmolStr, u64>,
    /// In an audit, by sender and reason, the messages that were not enabled.
    pub deviations: IndexMap<String, Outcome>,
    /// One that an edition gave other terms is here twice.
    pub commitments: Vec<Commitment>,
    pub debtors: Debtors,
    pub stalls: Stalls,
    pub first_complete: Option<Specimen>,
    pub first_open: Option<Specimen>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub count: u64,
    pub example: Option<Specimen>,
}

#[derive(Clone, Debug, Default)]
pub struct Commitment {
    pub name: SmolStr,
    pub terms: String,
    /// How long it may stay detached, if that is fixed.
    pub deadline: Option<Duration>,
    pub fates: Fates,
    /// From detachment to discharge. An instance discharged while conditional is not here.
    pub in_time: Times,
    /// From detachment to a performance after the deadline.
    pub late: Times,
    pub first_broken: Option<Specimen>,
}

/// An enactment that stands for others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specimen {
    pub number: u64,
    /// The position of its last record.
    pub last_record: u64,
}

/// All that a page says of a journal.
#[derive(Clone)]
pub struct Findings {
    pub totals: Totals,
    pub stories: Vec<Story>,
    pub cut: Option<Cut>,
}

impl Findings {
    /// Reads the journal once, and then again the enactments with these numbers, or if there are
    /// none, a few telling ones.
    pub fn gather(reader: &mut Reader, numbers: &[u64]) -> Result<Self, JournalError> {
        let (mut census, mut last) = (Census::default(), 0);
        let cut = reader.walk(&Selection::default(), |moment| {
            last = moment.row.position;
            census.add(moment)
        })?;
        let totals = census.finish();
        let mut picked: IndexMap<_, _> = numbers.iter().map(|it| (*it, Vec::new())).collect();
        if picked.is_empty() {
            let read = std::mem::take(&mut last);
            for (specimen, trait_) in totals.telling() {
                if picked.len() < STORIES_PICKED || picked.contains_key(&specimen.number) {
                    picked.entry(specimen.number).or_default().push(trait_);
                    last = last.max(specimen.last_record.min(read));
                }
            }
        }
        // A host may have written more since, and the stories must agree with the totals.
        let mut stories = Story::read(reader, picked.keys().copied().collect(), Some(last))?;
        stories.iter_mut().zip(picked.into_values()).for_each(|(it, traits)| it.traits = traits);
        Ok(Self { totals, stories, cut })
    }
}

impl Totals {
    /// Enactments worth a look, and why. Each sort gets its turn before any gets a second.
    fn telling(&self) -> Vec<(Specimen, String)> {
        let outcomes = self.outcomes.iter();
        let outcomes = outcomes.filter_map(|(name, it)| Some((it.example?, name.to_string())));
        let complete = self.first_complete.filter(|_| self.without_outcome == self.ended);
        let broken = self.commitments.iter();
        let broken =
            broken.filter_map(|it| Some((it.first_broken?, format!("{} broken", it.name))));
        let deviations =
            self.deviations.values().filter_map(|it| Some((it.example?, "deviates".to_owned())));
        let sorts: [Vec<_>; 5] = [
            outcomes.chain(complete.map(|it| (it, "complete".to_owned()))).collect(),
            broken.collect(),
            deviations.collect(),
            self.stalls.kinds.iter().map(|kind| (kind.example, "stalled".to_owned())).collect(),
            self.first_open.map(|it| (it, "open".to_owned())).into_iter().collect(),
        ];
        let mut turns: Vec<_> =
            sorts.into_iter().flat_map(|it| it.into_iter().enumerate()).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        turns.into_iter().map(|(_, telling)| telling).collect()
    }
}
