//! The state of one enactment, and the step function.

mod allotment;
mod annex;
mod deadlines;
mod generate;
mod instances;
mod obligations;
mod readings;
mod refusal;
mod routine;
mod trail;

use self::annex::Annex;
use self::deadlines::Clock;
pub use self::generate::{Aim, Sight};
pub(crate) use self::instances::Mould;
pub use self::obligations::{Obligation, Viewer};
pub use self::readings::Readings;
pub use self::refusal::Refusal;
pub use self::routine::Routine;
pub use self::trail::Trail;
use crate::bits::Bits;
use crate::commitment::{CommitmentState, States, Timeout};
use crate::graph::{Branch, Graph, Node, NodeKey};
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::machine::{Consequences, Valuation};
use crate::protocol::{Event, Protocol};
use crate::value::{Time, Value};

#[derive(Clone, Copy, Debug)]
pub enum Move<'a> {
    /// A message, with a value for each of its fields.
    Send(MessageId, &'a [Option<Value>]),
    Timeout(Timeout),
}

impl<'a> Move<'a> {
    /// What happens, and with which fields.
    #[inline(always)]
    pub fn parts(self) -> (Event, &'a [Option<Value>]) {
        match self {
            Self::Send(message, fields) => (Event::Message(message), fields),
            Self::Timeout(timeout) => (Event::Timeout(timeout), &[]),
        }
    }
}

/// Everything that a protocol remembers of one enactment.
///
/// Its methods take the [`Graph`] of the protocol that it began under.
#[derive(Clone, Debug)]
pub struct Enactment {
    state: Bits,
    place: NodeKey,
    time: Time,
    slots: Box<[Option<Value>]>,
    clocks: Box<[Clock]>,
    annex: Option<Box<Annex>>,
}

impl Enactment {
    /// An enactment just after its `initially` move, whose consequences are [`Graph::opening`].
    pub fn begin(graph: &Graph, at: Time) -> Self {
        let protocol = graph.protocol();
        let (state, place) = graph.start();
        let mut enactment = Self {
            state: state.clone(),
            place,
            time: at,
            slots: Readings::blank_slots(&protocol.vocabulary),
            clocks: Clock::unset(protocol),
            annex: Annex::open(graph, at),
        };
        enactment.note(graph, graph.opening());
        enactment
    }

    /// Makes it what [`Enactment::begin`] gives, in the memory that it has.
    #[inline(always)]
    pub fn begin_again(&mut self, graph: &Graph, at: Time) {
        let (protocol, (state, place)) = (graph.protocol(), graph.start());
        self.state.assign(state);
        (self.place, self.time) = (place, at);
        Readings::clear(&mut self.slots, &protocol.vocabulary);
        self.clocks.fill(Clock::default());
        self.annex = Annex::open(graph, at);
        self.note(graph, graph.opening());
    }

    /// Applies a move at a time, or refuses it and changes nothing.
    ///
    /// Time never runs backward: a move dated before the last one happens when that did. A timeout
    /// takes effect at its due time, however late it is noticed. A message is refused while a
    /// deadline is overdue, so pass what [`Enactment::overdue`] names first.
    pub fn step<'g>(
        &mut self,
        graph: &'g Graph,
        step: Move<'_>,
        at: Time,
    ) -> Result<&'g Consequences, Refusal> {
        let protocol = graph.protocol();
        let overdue = self.overdue(graph, at);
        let (branch, at) = match (step, overdue) {
            (Move::Send(message, fields), None) => {
                let branch = self.branch(graph, message, fields)?;
                self.remember(graph, message, fields);
                (branch, at)
            }
            (Move::Timeout(timeout), Some((first, due))) if timeout == first => {
                let child = self
                    .node(graph)
                    .child(Event::Timeout(timeout))
                    .expect("an overdue deadline is running");
                let inputs = self.inputs(graph, step)?;
                let branch = child.branches.iter().find(|branch| branch.inputs == inputs);
                (branch.expect("the gauges allow whatever the instances do"), due)
            }
            (_, Some((first, _))) => {
                return Err(Refusal::Overdue {
                    timeout: protocol.event_name(Event::Timeout(first)),
                });
            }
            (Move::Timeout(timeout), None) => {
                return Err(Refusal::NotDue {
                    timeout: protocol.event_name(Event::Timeout(timeout)),
                });
            }
        };
        self.take(graph, branch, at);
        match self.tables().is_empty() {
            true => Ok(&branch.consequences),
            false => Ok(graph.keep(self.move_instances(graph, step, &branch.consequences))),
        }
    }

    /// The step of an instance, which has no instances itself.
    fn send<'g>(
        &mut self,
        graph: &'g Graph,
        message: MessageId,
        fields: &[Option<Value>],
        at: Time,
    ) -> Result<&'g Consequences, Refusal> {
        let branch = self.branch(graph, message, fields)?;
        self.remember(graph, message, fields);
        self.take(graph, branch, at);
        Ok(&branch.consequences)
    }

    /// What sending a message would do, deadlines aside. Instances with `per` are not told apart.
    pub fn preview<'g>(
        &self,
        graph: &'g Graph,
        message: MessageId,
        fields: &[Option<Value>],
    ) -> Result<&'g Consequences, Refusal> {
        self.branch(graph, message, fields).map(|branch| &branch.consequences)
    }

    #[inline]
    fn branch<'g>(
        &self,
        graph: &'g Graph,
        message: MessageId,
        fields: &[Option<Value>],
    ) -> Result<&'g Branch, Refusal> {
        let protocol = graph.protocol();
        refusal::check_fields(graph, message, fields)?;
        let transition = protocol.machine.sending(message);
        let inputs = if transition.inputs.is_empty() {
            0
        } else {
            self.inputs(graph, Move::Send(message, fields))?
        };
        let branches = self
            .node(graph)
            .child(Event::Message(message))
            .map_or(&[][..], |child| &child.branches);
        let guards_hold = |branch: &&Branch| {
            branch.ways.iter().any(|way| way.missed_by(inputs) == 0)
                || transition.guard.run(&Valuation { state: &self.state, inputs })[0]
        };
        let branch = branches.iter().find(|branch| branch.inputs == inputs & transition.branching);
        branch.filter(guards_hold).map_or_else(|| self.deviate(graph, message, inputs), Ok)
    }

    /// The truth of each comparison over a proposed move.
    fn inputs(&self, graph: &Graph, step: Move<'_>) -> Result<u64, Refusal> {
        let protocol = graph.protocol();
        let transition = match step {
            Move::Send(message, _) => protocol.machine.sending(message),
            Move::Timeout(timeout) => protocol.machine.transition(Event::Timeout(timeout)),
        };
        let (readings, mut inputs) = (self.foresee(graph, transition, step)?, 0);
        for (position, (comparison, span)) in transition.inputs.iter().enumerate() {
            let holds = comparison
                .holds(&readings)
                .map_err(|_| Refusal::Overflow { expression: protocol.quote(*span) })?;
            inputs |= u64::from(holds) << position;
        }
        Ok(inputs)
    }

    #[inline]
    fn take(&mut self, graph: &Graph, branch: &Branch, at: Time) {
        self.arrive(graph, &branch.state, graph.follow(branch), &branch.consequences, at);
    }

    #[inline(always)]
    fn arrive(
        &mut self,
        graph: &Graph,
        state: &Bits,
        place: NodeKey,
        consequences: &Consequences,
        at: Time,
    ) {
        self.state.assign(state);
        (self.place, self.time) = (place, self.time.max(at));
        self.note(graph, consequences);
    }

    #[inline(always)]
    fn note(&mut self, graph: &Graph, consequences: &Consequences) {
        for change in &consequences.changes {
            if change.is_creation()
                && change.from != CommitmentState::Null
                && graph.protocol().commitments()[change.commitment].per.is_none()
            {
                self.supersede(change.commitment, change.from);
            }
        }
        if !self.clocks.is_empty() {
            self.set_clocks(graph, consequences);
        }
    }

    /// Its node in the evolution graph.
    #[inline(always)]
    pub fn node<'g>(&self, graph: &'g Graph) -> &'g Node {
        graph.node(&self.state, self.place)
    }

    #[inline]
    pub fn state(&self) -> &Bits {
        &self.state
    }

    /// When the latest move took effect.
    #[inline]
    pub fn time(&self) -> Time {
        self.time
    }

    #[inline]
    pub fn holds(&self, fact: Bit) -> bool {
        self.state.get(fact.index())
    }

    /// The names of the facts that hold.
    pub fn facts(&self, protocol: &Protocol) -> Vec<smol_str::SmolStr> {
        let facts = protocol.vocabulary.facts.iter().enumerate();
        facts.filter(|(bit, _)| self.state.get(*bit)).map(|(_, name)| name.clone()).collect()
    }

    /// The state of a commitment's latest instance. With `per`, it is detached or else conditional
    /// while any instance is, and otherwise as the last one ended.
    #[inline]
    pub fn state_of(&self, protocol: &Protocol, commitment: CommitmentId) -> CommitmentState {
        CommitmentState::decode(&self.state, protocol.commitments()[commitment].first_bit)
    }

    /// What a condition such as `violated(c)` says.
    pub fn is_in(&self, protocol: &Protocol, commitment: CommitmentId, states: States) -> bool {
        match protocol.commitments()[commitment].per.and_then(|per| per.flag(states)) {
            Some(flag) => self.holds(flag),
            None => states.contains(self.state_of(protocol, commitment)),
        }
    }

    /// The text of each constraint that can no longer come to hold.
    pub fn lost_constraints(&self, graph: &Graph) -> Vec<String> {
        let (protocol, hopes) = (graph.protocol(), &self.node(graph).hopes);
        let lost = protocol.machine.constraints.iter().zip(1..).filter(|(constraint, hope)| {
            !hopes.get(*hope) && !constraint.checklist.holds(&self.state)
        });
        lost.map(|(constraint, _)| protocol.quote(constraint.span)).collect()
    }

    /// The text of each constraint that would not hold if the enactment ended now.
    pub fn unmet_constraints(&self, protocol: &Protocol) -> Vec<String> {
        let unmet =
            protocol.machine.constraints.iter().filter(|each| !each.checklist.holds(&self.state));
        unmet.map(|constraint| protocol.quote(constraint.span)).collect()
    }

    /// What must still happen, or not happen, for an outcome's dependency to be satisfied.
    pub fn residual(
        &self,
        protocol: &Protocol,
        outcome: crate::ids::OutcomeId,
    ) -> crate::machine::Remainder {
        protocol.machine.outcomes[outcome]
            .checklist
            .remainder(&self.state, &|leaf| protocol.quote(leaf.span))
    }
}
