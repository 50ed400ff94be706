//! What the machine of the whole knows of a commitment's instances, and how a move can change it.
//!
//! An enactment gives the gauges' true readings. Analysis takes any that the guard made here
//! allows, so it must allow all that can happen, and should allow little else.

use CommitmentState::{Cancelled, Conditional, Detached, Discharged, Expired, Released, Violated};

use super::effects::Draft;
use super::template::Hearing;
use super::wiring::Wiring;
use crate::commitment::CommitmentState;
use crate::condition::{Condition, Test};
use crate::ids::{Bit, MessageId};
use crate::machine::{Circuit, Guard, Wire};
use crate::per::{Gauge, INSTANCES_COUNTED, Route};
use crate::protocol::Event;
use crate::term::{Comparison, Local, Relation, Term};

/// Whether a term must hold for an instance that has just heard a message, and whether it may.
#[derive(Clone, Copy)]
struct Bounds {
    must: Wire,
    may: Wire,
}

impl Bounds {
    const NEVER: Self = Self::exactly(Wire::FALSE);
    const UNKNOWN: Self = Self { must: Wire::FALSE, may: Wire::TRUE };

    const fn exactly(wire: Wire) -> Self {
        Self { must: wire, may: wire }
    }
}

/// What an event can do to an instance that it reaches.
struct Reach {
    is_birth: bool,
    reaches_all: bool,
    may_reach_several: bool,
    /// It reaches an active instance for certain.
    is_sure: Wire,
    detaches: Bounds,
    /// In order of priority.
    ends: Vec<(CommitmentState, Bounds)>,
}

/// The gauges before a move, or after it.
struct Readings {
    digits: [Wire; 2],
    conditional: Wire,
    detached: Wire,
}

impl Readings {
    fn count_is(&self, circuit: &mut Circuit, count: u32) -> Wire {
        let digits = self.digits.into_iter().zip(0..);
        circuit.all(digits.map(|(digit, at)| if count >> at & 1 == 1 { digit } else { !digit }))
    }
}

impl Hearing<'_> {
    /// Adds to an event's move what it does to the gauges, if it reaches any instance.
    pub fn gauge(&self, wiring: &mut Wiring<'_>, event: Event, draft: &mut Draft) {
        let before = Readings {
            digits: [0, 1].map(|digit| self.kept(wiring, Gauge::Digit(digit))),
            conditional: self.kept(wiring, Gauge::Any(Conditional)),
            detached: wiring.code(self.id).is(&mut wiring.circuit, Detached),
        };
        let Some(reach) = self.reach(wiring, event, &before) else { return };
        let span = wiring.vocabulary.commitments[self.id].span;
        let mut input = |wiring: &mut Wiring<'_>, gauge| {
            let (left, right) =
                (Term::Local(Local::Gauge(self.id, gauge)), Term::Literal(true.into()));
            let reading = Comparison { left, relation: Relation::Equal, right };
            wiring.circuit.read(draft.proposed.input(&reading, span))
        };
        let digits = [0, 1].map(|digit| input(wiring, Gauge::Digit(digit)));
        let [conditional, detached] = match self.promise.antecedent.test {
            Test::Constant(true) => [Wire::FALSE, wiring.circuit.any(digits)],
            _ => [Conditional, Detached].map(|state| input(wiring, Gauge::Any(state))),
        };
        let after = Readings { digits, conditional, detached };
        let ended = reach.ends.iter().map(|(state, _)| match event {
            Event::Timeout(_) => Wire::TRUE,
            Event::Message(_) => input(wiring, Gauge::Ended(*state)),
        });
        let ended: Vec<_> = ended.collect();
        let possible = reach.allows(&mut wiring.circuit, &before, &after, &ended);
        draft.guards.push((Guard::Instances, possible));
        draft.templates.push(self.per.position);

        let mut code = wiring.code(self.id);
        let endings = || reach.ends.iter().map(|(state, _)| *state).zip(ended.iter().copied());
        for (state, when) in endings().chain([(Conditional, conditional), (Detached, detached)]) {
            code = code.becoming(&mut wiring.circuit, state, when);
            // An ending is written even if it is overwritten, so that the move is seen to make it.
            if state != Conditional {
                draft.codes.push((self.id, code));
            }
        }
        let bit = |gauge| self.per.bit(gauge);
        let renewed = Gauge::KEPT.into_iter().zip([digits[0], digits[1], conditional]);
        draft.bits.extend(renewed.filter_map(|(gauge, value)| Some((bit(gauge)?, value))));
        let ever = endings().filter(|(_, when)| *when == Wire::TRUE);
        draft.bits.extend(ever.filter_map(|(state, when)| Some((bit(Gauge::Ended(state))?, when))));
    }

    fn kept(&self, wiring: &mut Wiring<'_>, gauge: Gauge) -> Wire {
        self.per.bit(gauge).map_or(Wire::FALSE, |bit| wiring.circuit.bit(bit))
    }

    fn reach(&self, wiring: &mut Wiring<'_>, event: Event, before: &Readings) -> Option<Reach> {
        let always = Bounds::exactly(Wire::TRUE);
        let message = match event {
            Event::Message(message) => message,
            Event::Timeout(timeout) => {
                return (timeout.commitment == self.id).then(|| Reach {
                    is_birth: false,
                    reaches_all: false,
                    may_reach_several: false,
                    is_sure: Wire::TRUE,
                    detaches: Bounds::NEVER,
                    ends: vec![(timeout.lapse.leads_to(), always)],
                });
            }
        };
        let route = *self.routes.get(&message)?;
        let is_birth = message == self.per.message;
        let (any_active, overdue) =
            (wiring.circuit.any(before.digits), self.kept(wiring, Gauge::Ended(Violated)));
        let is_sure = match route {
            Route::Birth { .. } => Wire::TRUE,
            Route::All => any_active,
            // A violated instance may take it, and be performed late.
            Route::One { key: None, .. } => wiring.circuit.and(any_active, !overdue),
            Route::One { .. } => Wire::FALSE,
        };
        let mut bounds = |term: Option<&Condition>| match term {
            Some(term) if is_birth || term.mentions(message) => {
                self.bounds(&mut wiring.circuit, term, message)
            }
            _ => Bounds::NEVER,
        };
        let promise = self.promise;
        let mut ends = match self.endings.get(&message) {
            Some(state @ (Cancelled | Released)) => vec![(*state, always)],
            _ => vec![
                (Discharged, bounds(Some(&promise.consequent))),
                (Released, bounds(promise.unless.as_ref())),
            ],
        };
        ends.retain(|(_, bounds)| bounds.may != Wire::FALSE);
        let detaches = bounds(Some(&promise.antecedent));
        let reaches_all = route == Route::All;
        let may_reach_several =
            reaches_all || !is_birth && self.debts().iter().any(|(it, _)| it.message == message);
        Some(Reach { is_birth, reaches_all, may_reach_several, is_sure, detaches, ends })
    }

    fn bounds(&self, circuit: &mut Circuit, term: &Condition, sent: MessageId) -> Bounds {
        let is_allotted = |message| matches!(self.routes.get(&message), Some(Route::One { .. }));
        match &term.test {
            Test::Constant(value) => Bounds::exactly(Wire::constant(*value)),
            Test::Fact(bit) => match MessageId::new(bit.index()) {
                message if [sent, self.per.message].contains(&message) => {
                    Bounds::exactly(Wire::TRUE)
                }
                message if is_allotted(message) => {
                    Bounds { must: Wire::FALSE, may: circuit.bit(Bit::new(message.index())) }
                }
                message => Bounds::exactly(circuit.bit(Bit::new(message.index()))),
            },
            Test::Not(operand) => {
                let Bounds { must, may } = self.bounds(circuit, operand, sent);
                Bounds { must: !may, may: !must }
            }
            Test::All(operands) | Test::Any(operands) => {
                let each = operands.iter().map(|operand| self.bounds(circuit, operand, sent));
                let (must, may): (Vec<_>, Vec<_>) = each.map(|it| (it.must, it.may)).unzip();
                let [must, may] = [must, may].map(|wires| match term.test {
                    Test::All(_) => circuit.all(wires),
                    _ => circuit.any(wires),
                });
                Bounds { must, may }
            }
            _ => Bounds::UNKNOWN,
        }
    }
}

impl Reach {
    /// Whether the gauges can go from `before` to `after`, with instances ending as `ended` says.
    fn allows(&self, c: &mut Circuit, before: &Readings, after: &Readings, ended: &[Wire]) -> Wire {
        let any_ended = c.any(ended.iter().copied());
        let (none_left, one_left) = (after.count_is(c, 0), after.count_is(c, 1));
        let (born, all) = (Wire::constant(self.is_birth), Wire::constant(self.reaches_all));
        let several = c.and(Wire::constant(self.may_reach_several), before.digits[1]);
        // Each is a list of things that cannot all be so.
        let mut excluded = vec![vec![!self.counts_agree(c, before, after, any_ended)]];
        for (at, (_, Bounds { must, may })) in self.ends.iter().copied().enumerate() {
            excluded.push(vec![ended[at], !may]);
            excluded.push(vec![self.is_sure, must, !any_ended]);
            excluded.push(vec![all, must, !none_left]);
            for later in &ended[at + 1..] {
                excluded.extend([vec![*later, must], vec![*later, ended[at], !several]]);
            }
        }
        let leaves = |unless| match self.ends.first() {
            Some((state, _)) if *state == unless => Wire::FALSE,
            _ => any_ended,
        };
        let Bounds { must, may } = self.detaches;
        let awaited = c.or(born, before.conditional);
        let may_detach = c.and(awaited, may);
        excluded.extend([
            vec![none_left, after.conditional],
            vec![none_left, after.detached],
            vec![!none_left, !after.conditional, !after.detached],
            vec![one_left, after.conditional, after.detached],
            vec![after.conditional, !awaited],
            vec![after.conditional, !before.conditional, must],
            vec![after.conditional, all, must],
            vec![after.detached, !before.detached, !may_detach],
            vec![before.detached, !after.detached, !leaves(Expired)],
            vec![awaited, !after.conditional, !leaves(Violated), !may_detach],
            vec![self.is_sure, awaited, must, !any_ended, !after.detached],
        ]);
        let excluded: Vec<_> = excluded.into_iter().map(|together| c.all(together)).collect();
        !c.any(excluded)
    }

    fn counts_agree(
        &self,
        c: &mut Circuit,
        before: &Readings,
        after: &Readings,
        ended: Wire,
    ) -> Wire {
        let mut ways = Vec::new();
        for (old, new) in
            (0..=INSTANCES_COUNTED).flat_map(|it| (0..=INSTANCES_COUNTED).map(move |new| (it, new)))
        {
            let total = old + u32::from(self.is_birth);
            let if_none_ends = new == total.min(INSTANCES_COUNTED);
            let if_some_do = new + 1 == total
                || self.may_reach_several && new < total
                || (old, new) == (INSTANCES_COUNTED, INSTANCES_COUNTED);
            let fits = c.choose(ended, Wire::constant(if_some_do), Wire::constant(if_none_ends));
            let counts = [before.count_is(c, old), after.count_is(c, new), fits];
            ways.push(c.all(counts));
        }
        c.any(ways)
    }
}
