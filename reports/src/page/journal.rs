//! The page about a journal.

use askama::Template;
use indexmap::IndexSet;

use super::bars::{Bars, Tally};
use super::stepper::Stepper;
use super::times::Histogram;
use super::words::{self, Prose, count, counted, share};
use super::{Listing, Tile};
use crate::findings::{Debtor, Fate, Findings, Part, Specimen, Stall, Totals, Verdict};

const HISTOGRAMS_SHOWN: usize = 24;
const REASONS_SHOWN: usize = 4;
const SCRIPT: &str = include_str!("../../assets/stepper.js");
const JOURNAL_STYLE: &str = include_str!("../../assets/journal.css");

#[derive(Template)]
#[template(path = "journal.html")]
pub struct JournalPage {
    title: String,
    about: String,
    notices: Vec<String>,
    tiles: Vec<Tile>,
    listings: Vec<Listing>,
    may_stall: bool,
    outcomes: Bars,
    endings: Bars,
    messages: Bars,
    deviations: Bars,
    fates: Bars,
    groups: Bars,
    worst: Bars,
    best: Bars,
    agents: String,
    histograms: Vec<Histogram>,
    histograms_left_out: usize,
    stalls: Vec<StallCard>,
    other_stalls: u64,
    steppers: Vec<Stepper>,
}

struct StallCard {
    count: String,
    share: String,
    ending: Prose,
    example: u64,
    is_shown: bool,
    facts: Vec<Prose>,
    /// Who waits for whom, and why it makes no move itself.
    parts: Vec<(Prose, Vec<Prose>)>,
}

impl JournalPage {
    pub fn opening_with(self, listings: Vec<Listing>) -> Self {
        Self { listings, ..self }
    }

    pub fn new(source: &str, findings: &Findings) -> Self {
        let Findings { totals, stories, .. } = findings;
        let shown = |specimen: Option<Specimen>| {
            specimen
                .map(|it| it.number)
                .filter(|it| stories.iter().any(|story| story.number == *it))
        };
        let protocols: IndexSet<_> = totals.editions.iter().map(|(it, _)| it.as_str()).collect();
        let span = totals.span.map(|(first, last)| match (words::time(first), words::time(last)) {
            (first, last) if first == last => format!(" · {first}"),
            (first, last) => format!(" · {first} to {last}"),
        });
        let mut histograms: Vec<_> = totals.commitments.iter().filter_map(Histogram::new).collect();
        let histograms_left_out = histograms.len().saturating_sub(HISTOGRAMS_SHOWN);
        histograms.truncate(HISTOGRAMS_SHOWN);
        let (debtors, stalls) = (&totals.debtors, &totals.stalls);
        let others = debtors.other_groups.clone();
        let others = others.map(|others| Debtor { name: "all others".into(), ..others });
        let card = |it: &Stall| StallCard::new(it, totals, shown(Some(it.example)).is_some());
        Self {
            title: match protocols.is_empty() {
                true => "No enactments".to_owned(),
                false => words::bounded(&Vec::from_iter(protocols).join(", ")),
            },
            about: format!("{source}{}", span.unwrap_or_default()),
            notices: notices(findings),
            tiles: tiles(totals),
            listings: Vec::new(),
            may_stall: totals.audited == 0,
            outcomes: outcomes(totals, shown),
            endings: endings(totals),
            messages: messages(totals),
            deviations: deviations(totals, shown),
            fates: Bars::of_commitments(&totals.commitments, |it| shown(it.first_broken)),
            groups: Bars::of_debtors("groups", debtors.groups.iter().chain(&others)),
            worst: Bars::of_debtors("worst", &debtors.worst),
            best: Bars::of_debtors("best", &debtors.best),
            agents: counted(debtors.agents, "debtor"),
            histograms,
            histograms_left_out,
            stalls: stalls.kinds.iter().map(card).collect(),
            other_stalls: stalls.count - stalls.kinds.iter().map(|it| it.count).sum::<u64>(),
            steppers: stories.iter().map(Stepper::new).collect(),
        }
    }
}

fn notices(Findings { totals, cut, .. }: &Findings) -> Vec<String> {
    let mut notices = Vec::from_iter(cut.map(|cut| format!("Not all is here: {cut}.")));
    if totals.open > 0 {
        notices.push(format!(
            "Not over yet: {}. Their messages and commitments are counted, but they have no \
             outcome and are not stalls.",
            counted(totals.open, "enactment")
        ));
    }
    if totals.editions.len() > 1 {
        let each = totals.editions.iter().map(|(name, it)| format!("{name} ({})", count(*it)));
        notices.push(format!(
            "The enactments began under {} editions: {}. A commitment whose terms changed has a \
             row for each.",
            totals.editions.len(),
            words::bounded(&each.collect::<Vec<_>>().join(", "))
        ));
    }
    let mishaps =
        [(totals.policy_failures, "policy failure"), (totals.refusals, "refused message")];
    let mishaps = mishaps.into_iter().filter(|(number, _)| *number > 0);
    notices.extend(mishaps.map(|(it, what)| format!("The journal has {}.", counted(it, what))));
    notices
}

fn tiles(totals: &Totals) -> Vec<Tile> {
    let instances = |verdict: Verdict| -> u64 {
        let fates = Fate::ALL.into_iter().filter(|fate| fate.verdict() == verdict);
        fates.flat_map(|fate| totals.commitments.iter().map(move |it| it.fates[fate])).sum()
    };
    let (kept, late) = (instances(Verdict::Kept), instances(Verdict::Late));
    let (failed, messages) = (late + instances(Verdict::Broken), totals.messages.values().sum());
    let of_ended = |part| format!("{} of those ended", share(part, totals.ended));
    let of_owed = |part| format!("{} of those owed", share(part, kept + failed));
    let mut tiles = vec![
        Tile::new("enactments", totals.ended + totals.open, counted(messages, "message")),
        Tile::new("complete", totals.complete, of_ended(totals.complete)),
        match (totals.audited, totals.deviations.values().map(|it| it.count).sum()) {
            (0, _) => {
                Tile::of_trouble("stalled", totals.stalls.count, of_ended(totals.stalls.count))
            }
            (_, count) => Tile::of_trouble(
                "deviations",
                count,
                format!("{} of messages", share(count, messages)),
            ),
        },
    ];
    if kept + failed > 0 {
        tiles.push(Tile::new("commitments kept", kept, of_owed(kept)));
        tiles.push(Tile::of_trouble("broken or late", failed, of_owed(failed)));
    }
    tiles
}

fn outcomes(totals: &Totals, shown: impl Fn(Option<Specimen>) -> Option<u64>) -> Bars {
    let declared = totals.outcomes.iter().map(|(name, outcome)| Tally {
        name,
        count: outcome.count,
        tone: "plain",
        example: shown(outcome.example),
    });
    let none =
        Tally { name: "no outcome", count: totals.without_outcome, tone: "neither", example: None };
    let none = Some(none).filter(|it| it.count > 0 && !totals.outcomes.is_empty());
    Bars::of_tallies(
        "earned",
        ["outcome", "enactments"],
        declared.chain(none).collect(),
        totals.ended,
    )
}

fn deviations(totals: &Totals, shown: impl Fn(Option<Specimen>) -> Option<u64>) -> Bars {
    let tallies = totals.deviations.iter();
    let tallies = tallies.map(|(name, it)| Tally {
        name,
        count: it.count,
        tone: "broken",
        example: shown(it.example),
    });
    Bars::of_tallies(
        "deviating",
        ["sender and cause", "messages"],
        tallies.collect(),
        totals.messages.values().sum(),
    )
}

fn endings(totals: &Totals) -> Bars {
    let endings = [
        ("complete", totals.complete, "kept"),
        ("incomplete", totals.ended - totals.complete, "broken"),
        ("open", totals.open, "neither"),
        ("at a limit", totals.limited, "late"),
    ];
    let tallies = endings.into_iter().enumerate().filter(|(at, it)| *at < 2 || it.1 > 0);
    let tallies =
        tallies.map(|(_, (name, count, tone))| Tally { name, count, tone, example: None });
    Bars::of_tallies(
        "endings",
        ["ending", "enactments"],
        tallies.collect(),
        totals.ended + totals.open,
    )
}

fn messages(totals: &Totals) -> Bars {
    let tallies = totals.messages.iter();
    let tallies =
        tallies.map(|(name, it)| Tally { name, count: *it, tone: "neither", example: None });
    Bars::of_tallies(
        "messages",
        ["message", "sent"],
        tallies.collect(),
        totals.messages.values().sum(),
    )
}

impl StallCard {
    fn new(stall: &Stall, totals: &Totals, is_shown: bool) -> Self {
        let state = if stall.is_complete { "Complete" } else { "Incomplete" };
        let protocol = match totals.editions.len() {
            1 => String::new(),
            _ => format!(", under {} (edition {})", stall.protocol, stall.edition),
        };
        let amiss = stall.amiss.iter();
        let amiss = amiss.map(|(name, state, terms)| format!("`{name}` is {state}: {terms}"));
        let unmet = stall.unmet_constraints.iter().map(|it| format!("`{it}` does not hold"));
        Self {
            count: count(stall.count),
            share: share(stall.count, totals.ended),
            ending: Prose::new(format!("{state}{protocol}: {}", stall.ending)),
            example: stall.example.number,
            is_shown,
            facts: amiss.chain(unmet).map(Prose::new).collect(),
            parts: stall.parts.iter().map(|it| (waiting(it), reasons(it, stall.count))).collect(),
        }
    }
}

fn waiting(Part { role, waits_for, enabled, .. }: &Part) -> Prose {
    let waits = (!waits_for.is_empty()).then(|| format!("waits for {}", waits_for.join(", ")));
    let could = (!enabled.is_empty()).then(|| format!("could send `{}`", enabled.join("`, `")));
    let clauses: Vec<_> = waits.into_iter().chain(could).collect();
    Prose::new(match clauses.is_empty() {
        true => format!("{role} waits for nobody"),
        false => format!("{role} {}", clauses.join(", and ")),
    })
}

fn reasons(part: &Part, stalls: u64) -> Vec<Prose> {
    if part.enabled.is_empty() {
        return vec![Prose::new("it has no enabled message")];
    }
    let reasons = part.reasons.iter().take(REASONS_SHOWN).map(|(reason, times)| {
        let reason = match reason.as_str() {
            "" => "no decision is on record, as when no rule is armed or it is played from outside",
            reason => reason,
        };
        match *times == stalls {
            true => Prose::new(reason),
            false => Prose::new(format!("in {}, {reason}", count(*times))),
        }
    });
    let rarer = (part.reasons.len() > REASONS_SHOWN).then(|| Prose::new("and other reasons"));
    reasons.chain(rarer).collect()
}
