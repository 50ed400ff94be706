//! What the name of an activity in a log stands for.

use handsel_engine::{Event, MessageId, Protocol};
use handsel_scenarios::{END_MARK, START_MARK};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::error::quoted;
use crate::layout::folded;
use crate::log::What;
use crate::{AuditError, limits};

#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Known(What),
    Start,
    /// With its place among those that are counted by name.
    Unknown(Option<usize>),
}

pub(crate) struct Activities {
    /// The protocol's own names, and those that have been met.
    by_name: FxHashMap<SmolStr, Activity>,
    /// `None` where two messages fold to one name.
    by_folded_name: FxHashMap<String, Option<MessageId>>,
}

impl Activities {
    pub fn new(protocol: &Protocol) -> Result<Self, AuditError> {
        let mut activities = FxHashMap::from_iter([
            (START_MARK.into(), Activity::Start),
            (END_MARK.into(), Activity::Known(What::End)),
        ]);
        let (mut aliases, mut by_folded_name) = (FxHashMap::default(), FxHashMap::default());
        for event in protocol.events() {
            let name = protocol.event_name(event);
            let what = match event {
                Event::Timeout(timeout) => What::Timeout(timeout),
                Event::Message(message) => What::Message { message, is_start: false },
            };
            activities.insert(name.clone(), Activity::Known(what));
            let Event::Message(message) = event else { continue };
            let alias = protocol.messages()[message].alias.as_ref();
            if let Some(alias) =
                alias.filter(|it| aliases.insert((*it).clone(), Activity::Known(what)).is_some())
            {
                return Err(AuditError::Log(format!(
                    "two messages of the protocol are called {} in logs",
                    quoted(alias)
                )));
            }
            for name in alias.into_iter().chain([&name]) {
                by_folded_name
                    .entry(folded(name))
                    .or_insert(Some(message))
                    .take_if(|it| *it != message);
            }
        }
        activities.extend(aliases);
        Ok(Self { by_name: activities, by_folded_name })
    }

    #[inline]
    pub fn look_up(&mut self, name: &str, unknown: &mut IndexMap<SmolStr, u64>) -> Activity {
        if let Some(known) = self.by_name.get(name) {
            return *known;
        }
        let activity = match self.by_folded_name.get(&folded(name)) {
            Some(Some(message)) => {
                Activity::Known(What::Message { message: *message, is_start: false })
            }
            _ if unknown.len() == limits::LISTED => return Activity::Unknown(None),
            _ => Activity::Unknown(Some(unknown.insert_full(name.into(), 0).0)),
        };
        self.by_name.insert(name.into(), activity);
        activity
    }
}
