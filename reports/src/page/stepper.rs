//! One enactment: its diagram, and a panel for each step with the preferences as they stood.

use askama::Template;
use handsel_engine::{Child, CommitmentId, Instance, OutcomeId, Protocol, Step, Viewer};
use handsel_scenarios::Loss;

use super::order::{Item, Order};
use super::sequence::{Sequence, tone};
use super::words::{self, Prose, bounded, duration};
use crate::findings::{Act, Frame, Story};

const LINES_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "stepper.html")]
pub struct Stepper {
    pub number: u64,
    pub traits: String,
    about: String,
    sequence: Sequence,
    panels: Vec<Panel>,
}

struct Panel {
    headline: Prose,
    when: String,
    reasons: Vec<Prose>,
    loss: Option<Prose>,
    ranking: Order,
    outcomes: Option<Order>,
    /// What happened to commitments and what is then owed, each with a tone and a badge.
    commitments: Vec<(&'static str, &'static str, Prose)>,
    commitments_left_out: usize,
}

impl Stepper {
    pub fn new(story: &Story) -> Self {
        let began = words::time(story.began);
        Self {
            number: story.number,
            traits: handsel_scenarios::shortened(&story.traits.join(", "), 48),
            about: format!(
                "{} · began {began} · {}",
                story.protocol().name(),
                story
                    .key
                    .as_ref()
                    .map_or(story.id.to_string(), |key| format!("key {}", bounded(key)))
            ),
            sequence: Sequence::new(story),
            panels: story.frames.iter().map(|frame| Panel::new(story, frame)).collect(),
        }
    }
}

impl Panel {
    fn new(story: &Story, frame: &Frame) -> Self {
        let caption = &frame.caption;
        let headline = match frame.act {
            Act::Start | Act::End { .. } => format!("The enactment {caption}"),
            Act::Send { from, to } => {
                let to: Vec<_> = to.iter().map(|role| story.players[role].as_str()).collect();
                format!("{} sends `{caption}` to {}", story.players[from], to.join(", "))
            }
            Act::Timeout => format!("A deadline passes: `{caption}`"),
            Act::Aside(role) => format!("{} {caption}", story.players[role]),
        };
        let mut commitments = commitments(story, frame);
        let commitments_left_out = commitments.len().saturating_sub(LINES_SHOWN);
        commitments.truncate(LINES_SHOWN);
        let mut reasons: Vec<_> = frame.reasons.iter().take(LINES_SHOWN).map(Prose::new).collect();
        let more = frame.reasons.len() - reasons.len();
        reasons.extend((more > 0).then(|| Prose::new(format!("and {more} more"))));
        Self {
            headline: Prose::new(headline),
            when: format!("+{} · record {}", duration(frame.elapsed), frame.position),
            reasons,
            loss: frame.loss.as_ref().map(loss),
            ranking: ranking(story, frame),
            outcomes: (!story.protocol().outcomes().is_empty()).then(|| outcomes(story, frame)),
            commitments,
            commitments_left_out,
        }
    }
}

fn loss(Loss { lost, left, instead, .. }: &Loss) -> Prose {
    let mut text = format!("This loses `{}`. ", lost.join("`, `"));
    text += &match left.is_empty() {
        true => "No outcome is left.".to_owned(),
        false => format!("The best left is `{}`.", left.join("`, `")),
    };
    if !instead.is_empty() {
        text += &format!(" `{}` would have kept it.", instead.join("` or `"));
    }
    Prose::new(text)
}

fn commitments(story: &Story, frame: &Frame) -> Vec<(&'static str, &'static str, Prose)> {
    let protocol = story.protocol();
    let numbered = |name: &str, instance: Option<Instance>| {
        format!("`{name}`{}", instance.map(|number| format!(" #{number}")).unwrap_or_default())
    };
    let name = |id: CommitmentId, instance| numbered(&protocol.commitments()[id].name, instance);
    let resolved = frame.consequences.changes.iter().filter(|change| !change.to.is_active());
    let resolved = resolved.map(|it| {
        let text = format!("{} was {}", name(it.commitment, it.instance), it.from);
        (tone(it.to), it.to.name(), Prose::new(text))
    });
    let late = frame.consequences.late.iter().map(|it| {
        let text = format!("{} is performed, and stays violated", name(it.commitment, it.instance));
        ("late", "late", Prose::new(text))
    });
    let active = frame.after.obligations_where(protocol, Viewer::Host, |_, it| it.is_active());
    let active = active.into_iter().map(|it| {
        let due = it.due.map(|due| format!(", until +{}", duration(due - story.began)));
        let due = due.or(it.paused.then(|| ", with its clock paused".to_owned()));
        let text = format!("`{}` {it}{}", it.name, due.unwrap_or_default());
        (tone(it.state), it.state.name(), Prose::new(text))
    });
    resolved.chain(late).chain(active).collect()
}

/// The children of the state in which the choice was made.
fn ranking(story: &Story, frame: &Frame) -> Order {
    let protocol = story.protocol();
    let is_taken = |child: &Child| frame.taken == Some(child.step);
    let mut children: Vec<_> = frame.before.node(&story.graph).children().iter().collect();
    // If some must be left out, they are neither the one taken nor the best.
    children.sort_by_key(|child| (!is_taken(child), !child.is_best));
    let items = children.iter().map(|child| Item {
        name: match child.sender {
            Some(role) => format!("{} · {}", child.step.name(protocol), protocol.roles()[role]),
            None => child.step.name(protocol).to_string(),
        },
        note: prospects(protocol, child),
        // With no outcomes, every child is among the best, and that says nothing.
        look: match (is_taken(child), child.is_best && !protocol.outcomes().is_empty()) {
            (true, true) => "best taken",
            (true, false) => "taken",
            (false, true) => "best",
            (false, false) => "",
        },
    });
    Order::new("The possible moves, ranked", &items.collect::<Vec<_>>(), |better, worse| {
        children[better].is_preferred_to(children[worse], protocol)
    })
}

fn prospects(protocol: &Protocol, child: &Child) -> String {
    let is_beaten = |it: &OutcomeId| child.live().any(|other| protocol.prefers(other, *it));
    let best = child.live().filter(|it| !is_beaten(it));
    let names: Vec<_> = best.map(|it| protocol.outcomes()[it].as_str()).collect();
    let verb = if child.step == Step::End { "earns" } else { "keeps" };
    match (protocol.outcomes().is_empty(), child.step) {
        (true, Step::End) => "may end here".to_owned(),
        (true, _) if child.sender.is_none() => "a deadline runs".to_owned(),
        (true, _) if child.discharges => "can discharge".to_owned(),
        (true, _) => "enabled".to_owned(),
        _ if names.is_empty() => format!("{verb} no outcome"),
        _ => bounded(&format!("{verb} {}", names.join(", "))),
    }
}

/// The preferences among the outcomes, with what remains of each after the step.
fn outcomes(story: &Story, frame: &Frame) -> Order {
    let (protocol, node) = (story.protocol(), frame.after.node(&story.graph));
    let is_end = frame.taken == Some(Step::End);
    let before: Vec<_> = frame.before.node(&story.graph).live().collect();
    let after: Vec<_> = match is_end {
        true => node.end().into_iter().flat_map(Child::live).collect(),
        false => node.live().collect(),
    };
    let items = protocol.outcomes().iter().enumerate().map(|(at, name)| {
        let id = OutcomeId::new(at);
        let (look, note) = match (before.contains(&id), after.contains(&id)) {
            (_, true) if is_end => ("best taken", "earned".to_owned()),
            (_, true) => ("live", frame.after.residual(protocol, id).to_string()),
            (true, false) => ("lost", "lost at this step".to_owned()),
            (false, false) => ("gone", "out of reach".to_owned()),
        };
        Item { name: name.to_string(), note, look }
    });
    Order::new("The outcomes, ranked", &items.collect::<Vec<_>>(), |better, worse| {
        protocol.prefers(OutcomeId::new(better), OutcomeId::new(worse))
    })
}
