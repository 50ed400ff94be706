//! A compiled protocol.

use std::sync::Arc;

use indexmap::IndexMap;
use smol_str::SmolStr;

use crate::commitment::{Commitment, Deadline, Timeout};
use crate::ids::{Bit, CommitmentId, MessageId, OutcomeId, RoleId, Roles};
use crate::machine::Machine;
use crate::per::{Route, Template};
use crate::preference::Preferences;
use crate::script::Script;
use crate::source::{Source, Span};
use crate::symbolic::Prospects;
use crate::syntax::ast::Expr;
use crate::term::{FieldRef, Reading};
use crate::unknown::{Unknown, find};
use crate::value::Typed;

/// How often a message can be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// While its fact is false.
    Once,
    Times(u32),
    Freely,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub name: SmolStr,
    pub sender: RoleId,
    pub receivers: Roles,
    pub fields: Vec<Typed>,
    pub repeat: Repeat,
    /// Its name in foreign logs.
    pub alias: Option<SmolStr>,
    /// Its fields' names in foreign logs.
    pub field_aliases: Vec<Option<SmolStr>>,
    /// Whether it repeats, or an effect changes its fact. If not, the fact tells its whole history.
    pub(crate) may_recur: bool,
    /// Whether an effect changes its fact.
    pub(crate) is_rewritten: bool,
    /// Whether it may recur, or the protocol sums or counts it: a log can have anything twice.
    pub(crate) tallied: bool,
    /// Where an enactment keeps its latest fields, then, if tallied, their sums and its count.
    pub(crate) first_slot: usize,
    pub(crate) span: Span,
}

impl Message {
    /// Whether `role` is shown this message's fields.
    pub fn is_shown_to(&self, role: RoleId) -> bool {
        self.sender == role || self.receivers.contains(role)
    }

    /// Whether one enactment might see it sent more than once.
    pub fn may_recur(&self) -> bool {
        self.may_recur
    }

    pub fn field(&self, name: &str) -> Result<usize, Unknown> {
        find("field", name, self.fields.iter().map(|field| field.name.as_str()))
    }

    pub(crate) fn slots(&self) -> usize {
        if self.tallied { 2 * self.fields.len() + 1 } else { self.fields.len() }
    }
}

/// What can happen in an enactment. Messages order before timeouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Event {
    Message(MessageId),
    Timeout(Timeout),
}

/// What a name in a condition stands for.
#[derive(Clone, Debug)]
pub(crate) enum Meaning {
    Message(MessageId),
    Fact(Bit),
    Define(Arc<Expr>),
}

/// The names that a protocol declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    pub roles: Vec<SmolStr>,
    pub messages: Vec<Message>,
    /// Whether any of them is tallied.
    pub has_tallies: bool,
    /// The name of each fact, by its bit. The messages' facts come first.
    pub facts: Vec<SmolStr>,
    pub commitments: Vec<Commitment>,
    /// How many of them have a deadline.
    pub clocks: usize,
    pub meanings: IndexMap<SmolStr, Meaning>,
}

impl Vocabulary {
    pub fn role(&self, name: &str) -> Result<RoleId, Unknown> {
        find("role", name, self.roles.iter().map(SmolStr::as_str)).map(RoleId::new)
    }

    pub fn message(&self, name: &str) -> Result<MessageId, Unknown> {
        match self.meanings.get(name) {
            Some(Meaning::Message(message)) => Ok(*message),
            _ => Err(Unknown::new("message", name, self.messages.iter().map(|each| &*each.name))),
        }
    }

    pub fn commitment(&self, name: &str) -> Result<CommitmentId, Unknown> {
        let names = self.commitments.iter().map(|each| each.name.as_str());
        find("commitment", name, names).map(CommitmentId::new)
    }

    pub fn field(&self, field: FieldRef) -> &Typed {
        &self.messages[field.message].fields[field.field]
    }
}

/// A protocol, compiled to Boolean guards and next-state functions, with its reachability solved.
#[derive(Debug)]
pub struct Protocol {
    pub(crate) name: SmolStr,
    pub(crate) sources: Arc<[Source]>,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) machine: Machine,
    pub(crate) preferences: Preferences,
    pub(crate) prospects: Prospects,
    pub(crate) templates: Vec<Template>,
    pub(crate) scripts: Vec<Arc<Script>>,
    pub(crate) definitions: Vec<(String, Span)>,
    pub(crate) span: Span,
}

impl Protocol {
    pub fn name(&self) -> &SmolStr {
        &self.name
    }

    /// The files that it was compiled from, the main one first.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    #[inline]
    pub fn roles(&self) -> &[SmolStr] {
        &self.vocabulary.roles
    }

    #[inline]
    pub fn messages(&self) -> &[Message] {
        &self.vocabulary.messages
    }

    #[inline]
    pub fn commitments(&self) -> &[Commitment] {
        &self.vocabulary.commitments
    }

    pub fn outcomes(&self) -> &[SmolStr] {
        &self.preferences.names
    }

    /// The agents that its files declare for it, those of the main file first.
    pub fn scripts(&self) -> &[Arc<Script>] {
        &self.scripts
    }

    /// Whether it has a `final` line.
    #[inline]
    pub fn declares_final(&self) -> bool {
        self.machine.declares_final
    }

    pub fn role(&self, name: &str) -> Result<RoleId, Unknown> {
        self.vocabulary.role(name)
    }

    pub fn message(&self, name: &str) -> Result<MessageId, Unknown> {
        self.vocabulary.message(name)
    }

    pub fn commitment(&self, name: &str) -> Result<CommitmentId, Unknown> {
        self.vocabulary.commitment(name)
    }

    pub fn outcome(&self, name: &str) -> Result<OutcomeId, Unknown> {
        find("outcome", name, self.outcomes().iter().map(SmolStr::as_str)).map(OutcomeId::new)
    }

    /// Whether a message, a fact or a `define` has this name.
    pub fn declares(&self, name: &str) -> bool {
        self.vocabulary.meanings.contains_key(name)
    }

    /// The bit of a message's fact, or of a declared one.
    pub fn fact(&self, name: &str) -> Result<Bit, Unknown> {
        find("fact", name, self.vocabulary.facts.iter().map(SmolStr::as_str)).map(Bit::new)
    }

    /// Whether a field can decide anything.
    pub fn reads(&self, field: FieldRef) -> bool {
        let is_read = |reading| [Reading::Latest(field), Reading::Sum(field)].contains(&reading);
        let is_matched = |template: &Template| matches!(template.route(field.message), Some(Route::Birth { key } | Route::One { key, .. }) if key == Some(field.field));
        self.machine.sending(field.message).inputs.iter().any(|(it, _)| it.reads(is_read))
            || self.deadlines().any(|deadline| deadline.field() == Some(field))
            || self.templates.iter().any(|it| is_matched(it) || it.protocol.reads(field))
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Deadline> {
        self.commitments().iter().flat_map(|each| each.deadlines).flatten()
    }

    /// Every message, and then every timeout.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.machine.transitions.iter().map(|(event, _)| *event)
    }

    /// A message's name, or a timeout's such as `violated(c)`.
    pub fn event_name(&self, event: Event) -> SmolStr {
        match event {
            Event::Message(message) => self.messages()[message].name.clone(),
            Event::Timeout(Timeout { commitment, lapse }) => {
                smol_str::format_smolstr!(
                    "{}({})",
                    lapse.leads_to(),
                    self.commitments()[commitment].name
                )
            }
        }
    }

    /// The source of each thing that it declares, under a name such as `message pay` or `prefer`.
    pub fn definitions(&self) -> IndexMap<String, String> {
        let mut texts = IndexMap::<_, Vec<_>>::new();
        for (name, span) in &self.definitions {
            texts.entry(name.clone()).or_default().push(self.quote(*span));
        }
        texts.into_iter().map(|(name, texts)| (name, texts.join("; "))).collect()
    }

    /// Whether `prefer` puts one outcome above another, directly or not.
    pub fn prefers(&self, better: OutcomeId, worse: OutcomeId) -> bool {
        self.preferences.prefers(better, worse)
    }

    /// A commitment as it is declared, such as `seller -> buyer if paid then ship within 3d`.
    pub fn terms(&self, commitment: CommitmentId) -> String {
        self.quote(self.commitments()[commitment].terms)
    }

    pub fn role_names(&self, roles: Roles) -> Vec<SmolStr> {
        roles.iter().map(|role| self.roles()[role].clone()).collect()
    }

    pub(crate) fn quote(&self, span: Span) -> String {
        span.quote(&self.sources)
    }
}
