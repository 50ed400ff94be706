//! The rules that events have armed for one role of one enactment.

use handsel_engine::rules::{RuleId, Trigger};
use handsel_engine::{Change, Duration, MessageId, RoleId, Time, Value};

use super::Conduct;

/// What a move, the start or the end can arm rules by.
#[derive(Clone, Copy)]
pub(crate) enum Stimulus<'a> {
    Start(&'a [Change]),
    Message(MessageId, &'a [Option<Value>], &'a [Change]),
    Timeout(&'a [Change]),
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Arming {
    pub rule: RuleId,
    /// Counts the seat's armings.
    pub number: u64,
    pub since: Time,
    /// The fields of the message that armed it, if later ones might replace them.
    pub fields: Option<Box<[Option<Value>]>>,
    /// It can never fire, and is kept only to say why.
    pub hopeless: bool,
}

/// Oldest first, and so in the order of their numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Armed {
    pub(super) armings: Vec<Arming>,
    count: u64,
    has_hopeless: bool,
}

impl Armed {
    pub fn is_empty(&self) -> bool {
        self.armings.is_empty()
    }

    pub fn clear(&mut self) {
        self.armings.clear();
        (self.count, self.has_hopeless) = (0, false);
    }

    /// Whether one of them may still fire when the enactment has ended.
    pub fn outlast_the_end(&self, conduct: &Conduct) -> bool {
        self.armings.iter().any(|arming| conduct.outlasts_the_end(arming.rule))
    }

    pub fn arm(&mut self, conduct: &Conduct, role: RoleId, stimulus: Stimulus<'_>, now: Time) {
        let (rules, changes, fields) = match stimulus {
            Stimulus::Message(message, fields, changes) => {
                (&conduct.wiring.by_message[message], changes, fields)
            }
            Stimulus::Start(changes) | Stimulus::Timeout(changes) => {
                (&conduct.wiring.by_others, changes, &[][..])
            }
            Stimulus::End => (&conduct.wiring.by_others, &[][..], &[][..]),
        };
        for &id in rules {
            let (rule, traits) = (&conduct.script.rules[id], &conduct.wiring.traits[id]);
            let times = match (rule.trigger, stimulus) {
                _ if !rule.roles.contains(role) => 0,
                (Trigger::Start | Trigger::Timer, Stimulus::Start(_))
                | (Trigger::End, Stimulus::End) => 1,
                (Trigger::Message(awaited), Stimulus::Message(sent, ..)) => {
                    usize::from(awaited == sent)
                }
                (Trigger::Change(commitment, states), _) => changes
                    .iter()
                    .filter(|each| each.commitment == commitment && each.enters(states))
                    .count(),
                _ => 0,
            };
            if times == 0 {
                continue;
            }
            let keeps_fields = traits.queues && matches!(rule.trigger, Trigger::Message(_));
            if traits.settled && self.has_hopeless {
                self.armings.retain(|arming| !(arming.hopeless && arming.rule == id));
                self.has_hopeless = self.armings.iter().any(|arming| arming.hopeless);
            }
            for _ in 0..times {
                if traits.queues || self.armings.iter().all(|arming| arming.rule != id) {
                    self.push(id, now, keeps_fields.then(|| fields.into()));
                }
            }
        }
    }

    /// The arming that a recorded move used: the one that it names, or in another agent, the oldest
    /// that fits.
    pub fn accounting_for(
        &self,
        conduct: &Conduct,
        named: Option<(&str, u64)>,
        message: Option<MessageId>,
    ) -> Option<u64> {
        let rule = |arming: &Arming| &conduct.script.rules[arming.rule];
        let is_alike =
            |arming: &&Arming| rule(arming).send.as_ref().map(|send| send.message) == message;
        let alike = self.armings.iter().filter(is_alike);
        let namesakes =
            alike.clone().filter(|it| named.is_some_and(|(name, _)| rule(it).name == name));
        let same = named.and_then(|(name, number)| {
            self.get(number).filter(|it| rule(it).name == name && is_alike(it))
        });
        let other = || namesakes.chain(alike.filter(|_| message.is_some())).next();
        same.or_else(other).map(|arming| arming.number)
    }

    fn push(&mut self, rule: RuleId, since: Time, fields: Option<Box<[Option<Value>]>>) {
        if self.armings.len() < 3 {
            // Most seats never have more, and a vector would take room for four at once.
            self.armings.reserve_exact(1);
        }
        self.armings.push(Arming { rule, number: self.count, since, fields, hopeless: false });
        self.count += 1;
    }

    fn position(&self, number: u64) -> Option<usize> {
        self.armings.binary_search_by_key(&number, |arming| arming.number).ok()
    }

    pub(super) fn get(&self, number: u64) -> Option<&Arming> {
        Some(&self.armings[self.position(number)?])
    }

    /// Takes off an arming that has fired. A timer is armed again, and keeps to its beat.
    pub fn fired(&mut self, number: u64, period: Option<Duration>, now: Time) {
        let Some(position) = self.position(number) else {
            return;
        };
        let Arming { rule, since, .. } = self.armings.remove(position);
        if let Some(period) = period {
            self.push(rule, last_beat(since, period, now), None);
        }
    }

    pub fn give_up(&mut self, number: u64) {
        if let Some(position) = self.position(number) {
            (self.armings[position].hopeless, self.has_hopeless) = (true, true);
        }
    }
}

/// The latest time, up to `now`, that lies a whole number of periods after `since`.
pub(super) fn last_beat(since: Time, period: Duration, now: Time) -> Time {
    let elapsed = (now - since).as_micros().max(0);
    since + Duration::from_micros(elapsed - elapsed % period.as_micros().max(1))
}

impl Conduct {
    pub(super) fn outlasts_the_end(&self, rule: RuleId) -> bool {
        let rule = &self.script.rules[rule];
        rule.send.is_none() && rule.trigger != Trigger::Timer
    }
}
