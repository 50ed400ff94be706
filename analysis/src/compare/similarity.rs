//! What makes states of two protocols alike.

use std::cell::RefCell;
use std::hash::Hash;

use handsel_engine::compiled::{Bits, Diagrams, Extra, Level, Logic, Meaning, Set, Variable};
use handsel_engine::{Bit, CommitmentId, CommitmentState, Protocol, limits};
use indexmap::IndexSet;
use smol_str::SmolStr;

use crate::system::commitments;

#[derive(Clone, Copy)]
pub struct State<'a> {
    pub(super) protocol: &'a Protocol,
    pub(super) bits: &'a Bits,
}

impl State<'_> {
    /// See [`Protocol::fact`].
    pub fn holds(self, fact: Bit) -> bool {
        self.bits.get(fact.index())
    }

    pub fn of(self, commitment: CommitmentId) -> CommitmentState {
        self.protocol.state_in(self.bits, commitment)
    }
}

pub type Labeller<Label> = Box<dyn Fn(State<'_>) -> Label>;

/// States are similar if they have the same label.
pub trait Similarity {
    type Label: Eq + Hash;

    /// It is called once for each protocol, and can look up that protocol's names.
    fn labeller(&mut self, protocol: &Protocol) -> Labeller<Self::Label>;
}

/// States are similar if they agree on these facts. One that a protocol lacks is false there.
pub struct ByFacts(pub Vec<SmolStr>);

impl Similarity for ByFacts {
    type Label = Vec<bool>;

    fn labeller(&mut self, protocol: &Protocol) -> Labeller<Vec<bool>> {
        let facts: Vec<_> = self.0.iter().map(|name| protocol.fact(name).ok()).collect();
        Box::new(move |state| {
            facts.iter().map(|it| it.is_some_and(|fact| state.holds(fact))).collect()
        })
    }
}

/// States are similar if they have the same conditional and detached commitments, whatever their
/// names and deadlines.
pub struct ByCommitments {
    diagrams: RefCell<Diagrams>,
    atoms: RefCell<IndexSet<Atom>>,
    promises: IndexSet<Promise>,
}

impl Default for ByCommitments {
    fn default() -> Self {
        let diagrams = RefCell::new(Diagrams::new(limits::DIAGRAM_STEPS));
        Self { diagrams, atoms: RefCell::default(), promises: IndexSet::new() }
    }
}

/// What a term speaks of, in a form that is the same from one protocol to the next.
#[derive(PartialEq, Eq, Hash)]
enum Atom {
    Named(String),
    /// A bit of the state of a commitment, which is known by its promise and by how many with the
    /// same come before it.
    Code {
        promise: usize,
        earlier: usize,
        bit: usize,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Promise {
    parties: [Vec<SmolStr>; 2],
    /// `None` once it is detached.
    antecedent: Option<Term>,
    consequent: Term,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Function(Set),
    /// For `per` and `keep`, and for a function that is too large to build.
    Text(String),
}

/// Reads one protocol's bits as atoms.
struct Reading<'a> {
    similarity: &'a ByCommitments,
    protocol: &'a Protocol,
    /// Of each commitment while it is conditional, where that is known yet.
    promises: &'a [Option<usize>],
}

impl Logic for Reading<'_> {
    type Value = Set;

    fn truth(&self) -> Set {
        Set::FULL
    }

    fn read(&self, variable: Variable) -> Set {
        let Variable::State(bit) = variable else { return Set::EMPTY };
        let atom = match self.protocol.meaning(bit) {
            Meaning::Fact(name) => Atom::Named(name.to_owned()),
            Meaning::Extra(Extra::Comparison(comparison)) => {
                Atom::Named(self.protocol.spell(comparison))
            }
            Meaning::Extra(Extra::Gauge(id, gauge)) => {
                Atom::Named(gauge.describe(&self.protocol.terms(*id)))
            }
            Meaning::Extra(_) => return Set::EMPTY,
            Meaning::Code(commitment, bit) => match self.promises[commitment] {
                Some(promise) => {
                    let earlier = self.promises[..commitment.index()].iter();
                    Atom::Code {
                        promise,
                        earlier: earlier.filter(|it| **it == Some(promise)).count(),
                        bit,
                    }
                }
                None => {
                    Atom::Named(format!("{} {bit}", self.protocol.commitments()[commitment].name))
                }
            },
        };
        let level = self.similarity.atoms.borrow_mut().insert_full(atom).0 as Level;
        self.similarity.diagrams.borrow_mut().variable(level)
    }

    fn not(&self, value: &Set) -> Set {
        self.similarity.diagrams.borrow_mut().not(*value)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.similarity.diagrams.borrow_mut().and(*left, *right)
    }
}

impl ByCommitments {
    fn promise(
        &self,
        protocol: &Protocol,
        id: CommitmentId,
        promises: &[Option<usize>],
    ) -> Promise {
        let (commitment, cycle) =
            (&protocol.commitments()[id], &protocol.machine().life_cycles[id]);
        let [antecedent, consequent] = [&cycle.antecedent, &cycle.consequent].map(|term| {
            let function = term.program.run(&Reading { similarity: self, protocol, promises })[0];
            match commitment.per.is_some()
                || commitment.is_upkeep()
                || self.diagrams.borrow().is_exhausted()
            {
                true => Term::Text(protocol.terms(id)),
                false => Term::Function(function),
            }
        });
        let parties = [commitment.debtors, commitment.creditors].map(|roles| {
            let mut names = protocol.role_names(roles);
            names.sort();
            names
        });
        Promise { parties, antecedent: Some(antecedent), consequent }
    }
}

impl Similarity for ByCommitments {
    type Label = Vec<usize>;

    fn labeller(&mut self, protocol: &Protocol) -> Labeller<Vec<usize>> {
        let mut conditional = vec![None; protocol.commitments().len()];
        // Those that others speak of come first. Where they speak of each other, names must do.
        while conditional.contains(&None) {
            let is_ready = |id: &CommitmentId| {
                let cycle = &protocol.machine().life_cycles[*id];
                let mut bits =
                    cycle.antecedent.program.bits().chain(cycle.consequent.program.bits());
                bits.all(|bit| !matches!(protocol.meaning(bit), Meaning::Code(it, _) if conditional[it].is_none()))
            };
            let left = commitments(protocol).filter(|id| conditional[*id].is_none());
            let ready: Vec<_> = left.clone().filter(is_ready).collect();
            let next = if ready.is_empty() { left.collect() } else { ready };
            let promises: Vec<_> =
                next.iter().map(|id| self.promise(protocol, *id, &conditional)).collect();
            for (id, promise) in next.into_iter().zip(promises) {
                conditional[id] = Some(self.promises.insert_full(promise).0);
            }
        }
        let both = conditional.into_iter().flatten().map(|promise| {
            let detached = Promise { antecedent: None, ..self.promises[promise].clone() };
            (promise, self.promises.insert_full(detached).0)
        });
        let both: Vec<_> = commitments(protocol).zip(both).collect();
        Box::new(move |state| {
            let active =
                both.iter().filter_map(|(id, (conditional, detached))| match state.of(*id) {
                    CommitmentState::Conditional => Some(*conditional),
                    CommitmentState::Detached => Some(*detached),
                    _ => None,
                });
            let mut label: Vec<_> = active.collect();
            label.sort_unstable();
            label.dedup();
            label
        })
    }
}
