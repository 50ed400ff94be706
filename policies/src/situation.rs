//! What a policy is shown: one enactment, as one role may see it.

use handsel_engine::rules::{Reading, Rule, RuleId, Scope, Script};
use handsel_engine::{
    Advice, Child, Choice, CommitmentId, CommitmentState, Enactment, Event, Fields, Graph, Message,
    MessageId, Node, Protocol, RoleId, Time, Typed, Value,
};
use serde::{Serialize, Serializer};
use serde_json::{Map, json};
use smol_str::SmolStr;
use uuid::Uuid;

use crate::{Admission, Dice};

/// Who plays a role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Party {
    pub name: SmolStr,
    /// Its place among the host's agents; `None` if it plays from outside.
    pub agent: Option<u32>,
}

/// An armed rule whose condition holds and whose message is enabled.
#[derive(Clone, Debug, PartialEq)]
pub struct Ready {
    pub rule: RuleId,
    /// Tells apart the armings of one rule.
    pub arming: u64,
    pub arguments: Vec<Value>,
    /// The fields of its message that the rule itself computes.
    pub fields: Fields,
    pub variables: Fields,
}

/// Where and when a policy is asked.
#[derive(Clone, Copy, Debug)]
pub struct Occasion {
    pub enactment: Uuid,
    pub role: RoleId,
    pub now: Time,
    /// The messages and timeouts so far.
    pub sequence: u64,
    /// Drawn from the host's seed and the enactment's index.
    pub dice: Dice,
}

/// One enactment as one role may see it, and the candidates that its agent can choose from.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    occasion: Occasion,
    graph: &'a Graph,
    enactment: &'a Enactment,
    node: &'a Node,
    parties: &'a [Party],
    rules: Option<(&'a Script, &'a [Ready])>,
}

impl<'a> Situation<'a> {
    /// With no `rules`, each of the role's enabled messages is a candidate.
    #[inline]
    pub fn new(
        occasion: Occasion,
        graph: &'a Graph,
        enactment: &'a Enactment,
        parties: &'a [Party],
        rules: Option<(&'a Script, &'a [Ready])>,
    ) -> Self {
        Self { occasion, graph, enactment, node: enactment.node(graph), parties, rules }
    }

    #[inline]
    pub fn occasion(&self) -> &Occasion {
        &self.occasion
    }

    #[inline]
    pub fn protocol(&self) -> &'a Protocol {
        self.graph.protocol()
    }

    /// The state's node in the evolution graph, with every ranked child.
    #[inline]
    pub fn node(&self) -> &'a Node {
        self.node
    }

    /// Whether the candidates come from rules, and are not simply the role's enabled messages.
    #[inline]
    pub fn has_rules(&self) -> bool {
        self.rules.is_some()
    }

    pub fn role(&self) -> &'a str {
        &self.protocol().roles()[self.occasion.role]
    }

    pub fn agent(&self) -> &'a str {
        &self.parties[self.occasion.role].name
    }

    /// Who plays a role.
    pub fn player(&self, role: &str) -> Option<&'a str> {
        Some(&self.parties[self.protocol().role(role).ok()?].name)
    }

    /// When the latest move took effect.
    pub fn last_move(&self) -> Time {
        self.enactment.time()
    }

    /// How many messages this role has sent.
    pub fn sent(&self) -> usize {
        let (protocol, role) = (self.protocol(), self.occasion.role);
        let own = (0..protocol.messages().len())
            .map(MessageId::new)
            .filter(|id| protocol.messages()[*id].sender == role);
        let counts =
            own.map(|id| match self.enactment.readings(protocol).read(Reading::Count(id)) {
                Ok(Value::Int(count)) => count as usize,
                _ => 0,
            });
        counts.sum()
    }

    pub fn choice(&self) -> Choice {
        self.node.choice(self.occasion.role)
    }

    /// Everything that the evolution graph says, by name, with what the role owes and can claim.
    pub fn advice(&self) -> Advice {
        self.enactment.advise(self.graph, self.occasion.role)
    }

    pub fn holds(&self, fact: &str) -> bool {
        self.protocol().fact(fact).is_ok_and(|fact| self.enactment.holds(fact))
    }

    pub fn commitment(&self, name: &str) -> Option<CommitmentState> {
        let state = |commitment: CommitmentId| self.enactment.state_of(self.protocol(), commitment);
        self.protocol().commitment(name).ok().map(state)
    }

    /// The latest value of a field, if this role sent or received it.
    pub fn field(&self, message: &str, field: &str) -> Option<&'a Value> {
        let message = self.protocol().message(message).ok()?;
        self.fields_of(message).find(|(typed, _)| typed.name == field).map(|(_, value)| value)
    }

    /// The latest value of every field that this role sent or received, by message.
    pub fn fields(&self) -> impl Iterator<Item = (&'a Message, &'a Typed, &'a Value)> {
        let messages = self.protocol().messages().iter().enumerate();
        messages.flat_map(|(at, message)| {
            self.fields_of(MessageId::new(at)).map(move |(typed, value)| (message, typed, value))
        })
    }

    fn fields_of(&self, id: MessageId) -> impl Iterator<Item = (&'a Typed, &'a Value)> + use<'a> {
        let message = &self.protocol().messages()[id];
        let shown = message.is_shown_to(self.occasion.role);
        let values = self.enactment.readings(self.protocol()).latest(id);
        message
            .fields
            .iter()
            .zip(values)
            .filter_map(move |(typed, value)| Some((typed, value.as_ref().filter(|_| shown)?)))
    }

    /// Dice that differ for each role and each point in the enactment.
    #[inline]
    pub fn dice(&self) -> Dice {
        self.occasion.dice.with(self.occasion.role.index() as u64).with(self.occasion.sequence)
    }

    #[inline]
    pub fn candidates(&self) -> impl Iterator<Item = Candidate<'a>> + Clone + use<'_, 'a> {
        let bound = self.rules.map_or(self.node.children().len(), |(_, ready)| ready.len());
        (0..bound).filter_map(|index| self.candidate(index))
    }

    /// The candidate with this [`Candidate::index`].
    #[inline]
    pub fn candidate(&self, index: usize) -> Option<Candidate<'a>> {
        let (child, rule) = match self.rules {
            None => (
                Some(
                    self.node
                        .children()
                        .get(index)
                        .filter(|child| child.sender == Some(self.occasion.role))?,
                ),
                None,
            ),
            Some((script, ready)) => {
                let (ready, rule) =
                    ready.get(index).map(|ready| (ready, &script.rules[ready.rule]))?;
                (
                    rule.send
                        .as_ref()
                        .and_then(|send| self.node.child(Event::Message(send.message))),
                    Some((rule, ready)),
                )
            }
        };
        let message =
            child.and_then(Child::message).map(|message| &self.protocol().messages()[message]);
        Some(Candidate { index, child, message, rule })
    }

    /// The first candidate with this [`Candidate::name`].
    pub fn named(&self, name: &str) -> Option<Candidate<'a>> {
        self.candidates().find(|candidate| candidate.name() == name)
    }
}

/// A move that an agent could make now.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    index: usize,
    child: Option<&'a Child>,
    message: Option<&'a Message>,
    rule: Option<(&'a Rule, &'a Ready)>,
}

impl<'a> Candidate<'a> {
    /// Identifies it within its situation. Indices need not be consecutive.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name of its message, or if it sends none, of its rule's `policy` clause.
    pub fn name(&self) -> &'a str {
        self.message.map(|message| message.name.as_str()).or(self.question()).unwrap_or_default()
    }

    pub fn message(&self) -> Option<&'a Message> {
        self.message
    }

    /// Where its message leads, and how that is ranked.
    #[inline]
    pub fn child(&self) -> Option<&'a Child> {
        self.child
    }

    /// Whether nothing that could happen next is preferred to it.
    pub fn is_best(&self) -> bool {
        self.child.is_none_or(|child| child.is_best)
    }

    pub fn rule(&self) -> Option<&'a Rule> {
        self.rule.map(|(rule, _)| rule)
    }

    /// The `name` of its rule's `policy name(arguments)`.
    pub fn question(&self) -> Option<&'a str> {
        Some(&self.rule()?.question.as_ref()?.name)
    }

    pub fn arguments(&self) -> &'a [Value] {
        self.rule.map_or(&[], |(_, ready)| &ready.arguments)
    }

    /// The fields that its rule has already filled in.
    pub fn fields(&self) -> impl Iterator<Item = (&'a Typed, &'a Value)> + use<'a> {
        let values = self.rule.map_or(&[][..], |(_, ready)| &ready.fields);
        let fields = self.message.into_iter().flat_map(|message| &message.fields).zip(values);
        fields.filter_map(|(typed, value)| Some((typed, value.as_ref()?)))
    }

    /// What the policy must supply: `gives` variables, and fields that no rule fills in.
    pub fn parameters(&self) -> impl Iterator<Item = &'a Typed> + Clone + use<'a> {
        let left_by_rule = self
            .rule()
            .into_iter()
            .flat_map(|rule| &rule.parameters)
            .map(|parameter| &parameter.typed);
        left_by_rule.chain(
            self.message
                .filter(|_| self.rule.is_none())
                .into_iter()
                .flat_map(|message| &message.fields),
        )
    }

    #[inline]
    pub fn admit(&self) -> Admission {
        Admission::of(self.index)
    }
}

/// The request that [`Program`](crate::Program) sends, apart from its `id`.
impl Serialize for Situation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = json!({});
        for (message, typed, value) in self.fields() {
            fields[message.name.as_str()][typed.name.as_str()] = value.to_json();
        }
        let players = self.protocol().roles().iter().zip(self.parties);
        let candidates = self.candidates().map(|candidate| {
            let filled =
                candidate.fields().map(|(typed, value)| (typed.name.to_string(), value.to_json()));
            json!({
                "index": candidate.index(),
                "name": candidate.name(),
                "message": candidate.message().map(|message| &message.name),
                "rule": candidate.rule().map(|rule| &rule.name),
                "question": candidate.question(),
                "arguments": candidate.arguments(),
                "fields": filled.collect::<Map<_, _>>(),
                "parameters": candidate.parameters().collect::<Vec<_>>(),
                "best": candidate.is_best(),
            })
        });
        json!({
            "enactment": self.occasion.enactment,
            "sequence": self.occasion.sequence,
            "now": self.occasion.now,
            "agent": self.agent(),
            "role": self.role(),
            "players": players.map(|(role, party)| (role.to_string(), json!(party.name))).collect::<Map<_, _>>(),
            "fields": fields,
            "advice": self.advice(),
            "candidates": candidates.collect::<Vec<_>>(),
        })
        .serialize(serializer)
    }
}
