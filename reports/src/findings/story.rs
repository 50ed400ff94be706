//! One enactment record by record, with the state in which each choice was made.

use std::collections::VecDeque;
use std::sync::Arc;

use handsel_agents::journal::{JournalError, Moment, Reader, Selection, Standing};
use handsel_agents::{Happening, Record, Uuid};
use handsel_engine::{
    Consequences, Duration, Enactment, Event, Graph, Protocol, RoleId, Roles, Step, Time,
};
use handsel_scenarios::{Loss, caption, why_sent};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// A longer enactment keeps this many of its first records, and this many of its last.
const FIRST_FRAMES: usize = 40;
const LAST_FRAMES: usize = 20;

#[derive(Clone)]
pub struct Story {
    pub number: u64,
    pub id: Uuid,
    /// The key that it was started under: in an audit, its case.
    pub key: Option<SmolStr>,
    /// Why it was picked.
    pub traits: Vec<String>,
    pub graph: Graph,
    /// For each role.
    pub players: Vec<SmolStr>,
    pub began: Time,
    pub frames: VecDeque<Frame>,
}

#[derive(Clone, Debug)]
pub struct Frame {
    /// The record's position in the journal.
    pub position: u64,
    /// How many records just before this one are left out.
    pub skipped: u64,
    /// Since the start.
    pub elapsed: Duration,
    pub act: Act,
    /// What happened, in a few words.
    pub caption: String,
    pub reasons: Vec<String>,
    /// The child of `before` that was taken.
    pub taken: Option<Step>,
    pub consequences: Consequences,
    pub loss: Option<Loss>,
    pub before: Enactment,
    pub after: Enactment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    Start,
    Send {
        from: RoleId,
        to: Roles,
    },
    Timeout,
    /// A Noop, a rule that sends nothing, or a refused message.
    Aside(RoleId),
    End {
        is_complete: bool,
    },
}

impl Story {
    /// The enactments with these numbers, in this order, up to the record at `through`.
    pub fn read(
        reader: &mut Reader,
        numbers: Vec<u64>,
        through: Option<u64>,
    ) -> Result<Vec<Self>, JournalError> {
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let selection = Selection { enactments: numbers, through, until: None };
        let mut stories = FxHashMap::<u64, Self>::default();
        reader.walk(&selection, |moment| {
            if let Some((standing, record)) = moment.standing.zip(moment.record()?) {
                let story = stories.entry(moment.row.enactment);
                story.or_insert_with(|| Self::new(standing, &record)).add(moment, standing, record);
            }
            Ok(())
        })?;
        Ok(selection.enactments.iter().filter_map(|number| stories.remove(number)).collect())
    }

    pub fn protocol(&self) -> &Arc<Protocol> {
        self.graph.protocol()
    }

    fn new(standing: Standing<'_>, start: &Record) -> Self {
        let player = |role: &SmolStr| match &start.happening {
            Happening::Started { players, .. } => players.get(role).unwrap_or(role).clone(),
            _ => role.clone(),
        };
        Self {
            number: start.number,
            id: standing.id,
            key: if let Happening::Started { key, .. } = &start.happening {
                key.clone()
            } else {
                None
            },
            traits: Vec::new(),
            graph: standing.graph.clone(),
            players: standing.graph.protocol().roles().iter().map(player).collect(),
            began: start.time,
            frames: VecDeque::new(),
        }
    }

    fn add(&mut self, moment: &Moment<'_>, standing: Standing<'_>, record: Record) {
        let event = standing.step.map(|(step, _)| step.parts().0);
        let Some((act, caption, reasons)) = tell(moment, self.protocol(), event, &record.happening)
        else {
            return;
        };
        let before = self.frames.back().map_or(standing.enactment, |last| &last.after).clone();
        let time = if event.is_some() { standing.enactment.time() } else { record.time };
        self.frames.push_back(Frame {
            position: moment.row.position,
            skipped: 0,
            elapsed: time - self.began,
            act,
            caption,
            reasons,
            taken: event.map(Step::Event).or(matches!(act, Act::End { .. }).then_some(Step::End)),
            consequences: match standing.step {
                Some((_, consequences)) => consequences.clone(),
                None if act == Act::Start => standing.graph.opening().clone(),
                None => Consequences::default(),
            },
            loss: Loss::at(moment, &before),
            before,
            after: standing.enactment.clone(),
        });
        if self.frames.len() > FIRST_FRAMES + LAST_FRAMES
            && let Some(dropped) = self.frames.remove(FIRST_FRAMES)
        {
            self.frames[FIRST_FRAMES].skipped = dropped.skipped + 1;
        }
    }
}

/// `None` for a record that says nothing new.
fn tell(
    moment: &Moment<'_>,
    protocol: &Protocol,
    event: Option<Event>,
    happening: &Happening,
) -> Option<(Act, String, Vec<String>)> {
    let aside = |role: &str| protocol.role(role).ok().map(Act::Aside);
    Some(match (happening, event) {
        (Happening::Started { .. }, _) => (Act::Start, "begins".to_owned(), Vec::new()),
        (Happening::Sent(sent), Some(Event::Message(id))) => {
            let message = &protocol.messages()[id];
            let why = match (&sent.decision, &sent.deviation) {
                (Some(decision), _) => why_sent(&sent.message, decision),
                (_, Some(why)) => format!("it is a deviation: {why}"),
                _ => "it was sent from outside".to_owned(),
            };
            (Act::Send { from: message.sender, to: message.receivers }, caption(moment)?, vec![why])
        }
        (Happening::TimedOut { due, .. }, _) => {
            (Act::Timeout, caption(moment)?, vec![format!("it was due at {due}")])
        }
        (Happening::Fired { role, decision, .. }, _) => {
            let rule = decision.rule.as_deref().unwrap_or("a rule");
            let reasons = decision.reason.iter().map(ToString::to_string).collect();
            (aside(role)?, format!("fires {rule}"), reasons)
        }
        (Happening::Noop { role, holds, .. }, _) => {
            (aside(role)?, "waits".to_owned(), holds.iter().map(ToString::to_string).collect())
        }
        (Happening::Refused { role, message, why }, _) => {
            (aside(role)?, format!("is refused {message}"), vec![why.clone()])
        }
        (Happening::Ended { ending, complete, outcomes, .. }, _) => {
            let mut caption = format!("ends {}", if *complete { "complete" } else { "incomplete" });
            if !outcomes.is_empty() {
                caption += &format!(": {}", outcomes.join(", "));
            }
            (Act::End { is_complete: *complete }, caption, vec![ending.to_string()])
        }
        _ => return None,
    })
}
