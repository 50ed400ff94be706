//! A sequence diagram, with a lifeline for each role and a bar for each commitment's life.

use askama::Template;
use handsel_engine::{CommitmentId, CommitmentState, Duration, RoleId};
use handsel_scenarios::shortened;

use super::words::{bounded, count, duration, width};
use crate::findings::{Act, Frame, Story};

const GUTTER: usize = 62;
const HEAD: usize = 52;
const ROW: usize = 34;
const LIFELINES_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "sequence.html")]
pub struct Sequence {
    width: usize,
    height: usize,
    lanes: Vec<Lane>,
    rows: Vec<Row>,
    pub lifelines: Vec<Lifeline>,
    lifelines_left_out: usize,
}

struct Lane {
    x: usize,
    width: usize,
    player: String,
    role: String,
}

struct Row {
    /// Of its middle.
    y: usize,
    time: String,
    /// Says what is left out just above it.
    gap: Option<String>,
    /// From one lane's `x` to another's.
    arrows: Vec<(usize, usize)>,
    label: String,
    title: String,
    label_x: usize,
    /// The width and the tone of a frame around the label.
    pill: Option<(usize, &'static str)>,
}

pub struct Lifeline {
    x: usize,
    name: String,
    terms: String,
    /// Each from its top, with its length.
    spells: Vec<(usize, usize, CommitmentState)>,
    /// Each with its tone and its word.
    marks: Vec<(usize, &'static str, &'static str)>,
}

pub fn tone(state: CommitmentState) -> &'static str {
    match state {
        CommitmentState::Discharged => "kept",
        CommitmentState::Violated | CommitmentState::Cancelled => "broken",
        CommitmentState::Detached => "plain",
        _ => "neither",
    }
}

impl Sequence {
    pub fn new(story: &Story) -> Self {
        let protocol = story.protocol();
        let spacing = if protocol.roles().len() > 2 { 150 } else { 210 };
        let lanes = protocol.roles().iter().zip(&story.players).enumerate();
        let lanes: Vec<_> = lanes
            .map(|(at, (role, player))| Lane {
                x: GUTTER + 58 + at * spacing,
                width: 116,
                player: shortened(player, 14),
                role: if role == player { String::new() } else { shortened(role, 14) },
            })
            .collect();
        let (mut y, mut told) = (HEAD - ROW / 2, String::new());
        let rows = story.frames.iter().map(|frame| {
            y += if frame.skipped > 0 { 2 * ROW } else { ROW };
            let mut row = Row::new(frame, y, &lanes, spacing);
            if std::mem::replace(&mut told, row.time.clone()) == row.time {
                row.time.clear();
            }
            row
        });
        let rows: Vec<_> = rows.collect();
        let (height, mut x) = (y + ROW / 2 + 2, lanes.last().map_or(GUTTER, |it| it.x + 66));
        let was_created = |id: &CommitmentId| {
            let last = story.frames.back();
            last.is_some_and(|it| it.after.state_of(protocol, *id) != CommitmentState::Null)
        };
        let created = (0..protocol.commitments().len()).map(CommitmentId::new).filter(was_created);
        let lifelines = created.clone().take(LIFELINES_SHOWN).map(|id| {
            let mut lifeline = Lifeline::new(story, id, &rows, height);
            let room = width(&lifeline.name).max(64) + 10;
            (lifeline.x, x) = (x + room / 2, x + room);
            lifeline
        });
        let lifelines: Vec<_> = lifelines.collect();
        let lifelines_left_out = created.count() - lifelines.len();
        Self { width: x, height, lanes, rows, lifelines, lifelines_left_out }
    }
}

impl Row {
    fn new(frame: &Frame, y: usize, lanes: &[Lane], spacing: usize) -> Self {
        let x = |role: RoleId| lanes[role].x;
        let across = lanes.first().zip(lanes.last()).map_or((0, 0), |(a, b)| (a.x, b.x));
        let (arrows, (left, right), tone) = match frame.act {
            Act::Send { from, to } => {
                let arrows: Vec<_> = to.iter().map(|to| (x(from), x(to))).collect();
                let longest = arrows.iter().copied().max_by_key(|(from, to)| from.abs_diff(*to));
                (arrows, longest.unwrap_or(across), None)
            }
            Act::Aside(role) => (Vec::new(), (x(role), x(role)), Some("aside")),
            Act::Start => (Vec::new(), across, Some("neither")),
            Act::End { is_complete: true } => (Vec::new(), across, Some("kept")),
            Act::Timeout | Act::End { .. } => (Vec::new(), across, Some("broken")),
        };
        let room = match (left.abs_diff(right), tone) {
            (0, _) => spacing * 2 / 3,
            (span, None) => span - 12,
            (span, Some(_)) => span + 80,
        };
        let label = shortened(&frame.caption, room * 10 / 73 - 1);
        let skipped = || format!("{} records left out", count(frame.skipped));
        Self {
            y,
            time: format!("+{}", duration(frame.elapsed.max(Duration::ZERO))),
            gap: (frame.skipped > 0).then(skipped),
            arrows,
            pill: tone.map(|tone| (width(&label) + 18, tone)),
            label,
            title: bounded(&frame.caption),
            label_x: left.midpoint(right),
        }
    }
}

impl Lifeline {
    fn new(story: &Story, id: CommitmentId, rows: &[Row], height: usize) -> Self {
        let protocol = story.protocol();
        let (mut spells, mut marks) = (Vec::<(usize, usize, CommitmentState)>::new(), Vec::new());
        for (at, (frame, row)) in story.frames.iter().zip(rows).enumerate() {
            let changes = frame.consequences.changes.iter();
            let mut endings = changes.filter(|it| it.commitment == id && !it.to.is_active());
            if let Some(ending) = endings.next_back() {
                marks.push((row.y, tone(ending.to), ending.to.name()));
            } else if frame.consequences.late.iter().any(|it| it.commitment == id) {
                marks.push((row.y, "late", "late"));
            }
            let state = frame.after.state_of(protocol, id);
            let until = match rows.get(at + 1) {
                Some(next) if next.gap.is_some() => row.y + ROW / 2,
                Some(next) => next.y,
                None => height,
            };
            match spells.last_mut() {
                Some((top, length, same)) if *same == state && *top + *length == row.y => {
                    *length = until - *top
                }
                _ if state.is_active() => spells.push((row.y, until - row.y, state)),
                _ => {}
            }
        }
        let name = shortened(&protocol.commitments()[id].name, 16);
        Self { x: 0, name, terms: bounded(&protocol.terms(id)), spells, marks }
    }
}
