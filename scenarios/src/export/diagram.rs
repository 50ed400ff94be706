//! One enactment as a sequence diagram.

use handsel_agents::journal::{Cut, JournalError, Reader, Selection};
use handsel_agents::{Happening, Shift};
use handsel_engine::{CommitmentState, Duration, Event, Time, mermaid_text};

use super::{Occurrence, SHOWN, shortened};

#[derive(Default)]
pub(super) struct Diagram {
    /// The heading of each role's lifeline.
    pub lanes: Vec<String>,
    pub steps: Vec<Step>,
}

pub(super) enum Step {
    Arrow {
        from: usize,
        to: usize,
        label: String,
    },
    /// Across all lanes.
    Note {
        text: String,
        tone: Tone,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Good,
    Bad,
    Time,
}

impl Diagram {
    pub fn read(
        reader: &mut Reader,
        selection: &Selection,
    ) -> Result<(Self, Option<Cut>), JournalError> {
        let first = selection.enactments.first().copied().unwrap_or(1);
        let (selection, mut diagram) =
            (Selection { enactments: vec![first], ..*selection }, Self::default());
        let (mut began, mut shown) = (Time::EPOCH, Time::EPOCH);
        let cut = reader.walk(&selection, |moment| {
            let Some((standing, record)) = moment.standing.zip(moment.record()?) else {
                return Ok(());
            };
            if let Some(occurrence) = Occurrence::of(moment) {
                if occurrence.time - shown >= Duration::seconds(1) {
                    shown = occurrence.time;
                    let seconds = (shown - began).as_micros() / Duration::seconds(1).as_micros();
                    diagram.note(format!("after {}", Duration::seconds(seconds)), Tone::Time);
                }
                match standing.step.map(|(step, _)| step.parts().0) {
                    Some(Event::Message(id)) => {
                        diagram.send(&standing.graph.protocol().messages()[id], &occurrence)
                    }
                    _ => diagram.note(format!("a deadline passes: {}", occurrence.name), Tone::Bad),
                }
            }
            match &record.happening {
                Happening::Started { players, changes, .. } => {
                    (began, shown) = (record.time, record.time);
                    let lanes = players.iter().map(|(role, player)| match role == player {
                        true => shortened(role, SHOWN),
                        false => {
                            format!("{} ({})", shortened(player, SHOWN), shortened(role, SHOWN))
                        }
                    });
                    diagram.lanes = lanes.collect();
                    diagram.shift(changes);
                }
                Happening::Sent(sent) => diagram.shift(&sent.changes),
                Happening::TimedOut { changes, .. } => diagram.shift(changes),
                Happening::Ended { complete, outcomes, .. } => {
                    let (state, tone) = if *complete {
                        ("complete", Tone::Good)
                    } else {
                        ("incomplete", Tone::Bad)
                    };
                    let earned = if outcomes.is_empty() {
                        String::new()
                    } else {
                        format!(": {}", outcomes.join(", "))
                    };
                    diagram.note(format!("ends {state}{earned}"), tone);
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok((diagram, cut))
    }

    fn note(&mut self, text: String, tone: Tone) {
        self.steps.push(Step::Note { text, tone });
    }

    fn send(&mut self, message: &handsel_engine::Message, occurrence: &Occurrence<'_>) {
        let label = occurrence.caption();
        let arrow = |to: handsel_engine::RoleId| Step::Arrow {
            from: message.sender.index(),
            to: to.index(),
            label: label.clone(),
        };
        self.steps.extend(message.receivers.iter().map(arrow));
    }

    /// Shows where each commitment comes to rest, and each instance that is resolved on the way.
    fn shift(&mut self, changes: &[Shift]) {
        for (position, Shift { commitment, to, .. }) in changes.iter().enumerate() {
            if to.is_active()
                && changes[position + 1..].iter().any(|later| later.commitment == *commitment)
            {
                continue;
            }
            let tone = match to {
                CommitmentState::Discharged => Tone::Good,
                CommitmentState::Violated | CommitmentState::Cancelled => Tone::Bad,
                _ => Tone::Plain,
            };
            self.note(format!("{commitment} is {to}"), tone);
        }
    }

    pub fn to_mermaid(&self) -> String {
        let lanes = self
            .lanes
            .iter()
            .enumerate()
            .map(|(at, lane)| format!("  participant r{at} as {}\n", mermaid_text(lane)));
        let steps = self.steps.iter().map(|step| match step {
            Step::Arrow { from, to, label } => {
                format!("  r{from}->>r{to}: {}\n", mermaid_text(label))
            }
            Step::Note { text, .. } => format!(
                "  Note over r0,r{}: {}\n",
                self.lanes.len().saturating_sub(1),
                mermaid_text(text)
            ),
        });
        std::iter::once("sequenceDiagram\n".to_owned()).chain(lanes).chain(steps).collect()
    }
}
