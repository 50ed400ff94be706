//! Maps, which say what a superprotocol's names stand for in a subprotocol.

use std::sync::Arc;

use smol_str::SmolStr;

use super::wiring::Wiring;
use super::{Lowerer, OrReport};
use crate::condition::Test;
use crate::diagnostic::Fault;
use crate::ids::{Bit, CommitmentId, Roles};
use crate::machine::{Extra, Program};
use crate::protocol::{Meaning, Protocol};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::unknown::Unknown;
use crate::value::Operator;

/// Commitments composed in series.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chain {
    Link(CommitmentId),
    Then(Box<Self>, Box<Self>),
}

impl Chain {
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self::Then(Box::new(self), Box::new(next))
    }

    pub fn links(&self) -> Vec<CommitmentId> {
        match self {
            Self::Link(link) => vec![*link],
            Self::Then(first, next) => [first.links(), next.links()].concat(),
        }
    }
}

/// Each list follows the superprotocol's, and speaks of the subprotocol.
#[derive(Debug)]
pub struct Mapping {
    pub name: SmolStr,
    pub upper: Arc<Protocol>,
    pub lower: Arc<Protocol>,
    pub roles: Vec<Roles>,
    /// For each fact, and each comparison that the superprotocol keeps track of.
    pub bits: Vec<(Bit, Program)>,
    pub chains: Vec<Chain>,
}

/// The four checks do not look at the superprotocol's constraints, so the subprotocol must enforce
/// them itself.
fn unshared_constraint(
    entries: &[(Name, Vec<Expr>)],
    upper: &Protocol,
    lower: &Protocol,
) -> Option<String> {
    let texts = |it: &Protocol| {
        Vec::from_iter((0..it.machine.constraints.len()).map(|at| it.constraint(at)))
    };
    let is_mapped = |word: &str| entries.iter().any(|(name, _)| name.text == word);
    let shared = texts(lower);
    texts(upper).into_iter().find(|text| {
        !shared.contains(text)
            || text.split(|it: char| !it.is_alphanumeric() && it != '_').any(is_mapped)
    })
}

pub(crate) fn compile_map(
    name: &Name,
    entries: &[(Name, Vec<Expr>)],
    upper: Arc<Protocol>,
    lower: Arc<Protocol>,
) -> Result<Mapping, Vec<Fault>> {
    let mut commitments = upper.commitments().iter().chain(lower.commitments());
    if let Some(it) = commitments.find(|it| it.per.is_some() || it.is_upkeep()) {
        let message =
            format!("`{}` has `per` or `keep`, for which refinement is not defined", it.name);
        return Err(vec![Fault::new(
            name.span,
            message,
            "map protocols whose commitments have neither",
        )]);
    }
    if let Some(constraint) = unshared_constraint(entries, &upper, &lower) {
        let message = format!(
            "`{}` does not share the constraint `{constraint}` of `{}`",
            lower.name, upper.name
        );
        let help = "a map carries guards and commitments, not constraints; declare it in both, and map none of its names";
        return Err(vec![Fault::new(name.span, message, help)]);
    }
    let mut mapper = Mapper {
        entries,
        unused: entries.iter().map(|(name, _)| name).collect(),
        span: name.span,
        lower: &lower,
        wiring: Wiring::over(&lower),
        lowerer: Lowerer::new(&lower.vocabulary),
        faults: Vec::new(),
    };
    let roles = upper.roles().iter().filter_map(|role| mapper.map(role, Kind::Role, Mapper::roles));
    let roles = roles.collect();
    let chains = upper.commitments().iter().filter_map(|commitment| {
        mapper.map(&commitment.name, Kind::Commitment, |it, meant| it.chain(only(meant)?))
    });
    let chains = chains.collect();
    let facts = upper.facts().iter().enumerate().filter_map(|(bit, fact)| {
        Some((Bit::new(bit), mapper.map(fact, Kind::Fact, Mapper::condition)?))
    });
    let mut bits: Vec<_> = facts.collect();
    bits.extend(mapper.comparisons(&upper));
    let faults = mapper.finish(&upper);
    match faults.is_empty() {
        true => Ok(Mapping { name: name.text.clone(), upper, lower, roles, bits, chains }),
        false => Err(faults),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Role,
    Commitment,
    Fact,
}

struct Mapper<'a> {
    entries: &'a [(Name, Vec<Expr>)],
    unused: Vec<&'a Name>,
    span: Span,
    lower: &'a Protocol,
    wiring: Wiring<'a>,
    lowerer: Lowerer<'a>,
    faults: Vec<Fault>,
}

fn only(meant: &[Expr]) -> Result<&Expr, Fault> {
    let help = "join conditions with `and` or `or`, and commitments with `+`";
    match meant {
        [_, second, ..] => Err(Fault::new(second.span, "only a role maps to a list", help)),
        _ => Ok(&meant[0]),
    }
}

fn first_name(expression: &Expr) -> Option<&str> {
    match &expression.kind {
        ExprKind::Name(name) => Some(&name.text),
        ExprKind::Arithmetic(first, ..) => first_name(first),
        _ => None,
    }
}

impl Mapper<'_> {
    fn has(&self, name: &str, kind: Kind) -> bool {
        match kind {
            Kind::Role => self.lower.role(name).is_ok(),
            Kind::Commitment => self.lower.commitment(name).is_ok(),
            Kind::Fact => self.lower.declares(name),
        }
    }

    /// A role, a commitment and a fact may share a name. Its entry is then for the one that fits.
    fn map<T>(
        &mut self,
        name: &SmolStr,
        kind: Kind,
        read: impl FnOnce(&mut Self, &[Expr]) -> Result<T, Fault>,
    ) -> Option<T> {
        let fits = |meant: &[Expr]| match first_name(&meant[0]) {
            Some(first) => self.has(first, kind),
            None => kind == Kind::Fact,
        };
        let mut own = self.entries.iter().filter(|(entry, _)| entry.text == *name);
        let entry = own.clone().find(|(_, meant)| fits(meant));
        let read = match entry.or_else(|| own.next().filter(|_| !self.has(name, kind))) {
            Some((entry, meant)) => {
                self.unused.retain(|other| other.span != entry.span);
                read(self, meant)
            }
            None if self.has(name, kind) => {
                let kind = ExprKind::Name(Name { text: name.clone(), span: self.span });
                read(self, &[Expr { kind, span: self.span }])
            }
            None => Err(self.unmapped(name, &format!("add a line `{name} = ...`"))),
        };
        read.or_report(&mut self.faults)
    }

    fn unmapped(&self, thing: &str, help: &str) -> Fault {
        let message = format!("`{thing}` is not mapped, and `{}` has none", self.lower.name);
        Fault::new(self.span, message, help)
    }

    fn roles(&mut self, meant: &[Expr]) -> Result<Roles, Fault> {
        let roles = meant.iter().map(|role| match &role.kind {
            ExprKind::Name(name) => name.resolve(|text| self.lower.role(text)),
            _ => Err(Fault::new(role.span, "expected a role", "write `payer = buyer, bank`")),
        });
        roles.collect()
    }

    fn chain(&self, meant: &Expr) -> Result<Chain, Fault> {
        match &meant.kind {
            ExprKind::Name(name) => {
                name.resolve(|text| self.lower.commitment(text)).map(Chain::Link)
            }
            ExprKind::Arithmetic(first, Operator::Add, next) => {
                Ok(self.chain(first)?.then(self.chain(next)?))
            }
            _ => {
                Err(Fault::new(meant.span, "expected commitments", "write `owed = fund + forward`"))
            }
        }
    }

    fn condition(&mut self, meant: &[Expr]) -> Result<Program, Fault> {
        self.wiring.observation(&mut self.lowerer, only(meant)?)
    }

    /// Each is mapped through a `define` that names it, or to the same comparison.
    fn comparisons(&mut self, upper: &Protocol) -> Vec<(Bit, Program)> {
        let mut mapped = Vec::new();
        for (bit, comparison) in upper.machine.comparisons() {
            let names_it = |name: &Name| match upper.vocabulary.meanings.get(&name.text) {
                Some(Meaning::Define(body)) => {
                    let test = Lowerer::new(&upper.vocabulary).condition(body).test;
                    matches!(test, Test::Compare(named) if *named == *comparison)
                }
                _ => false,
            };
            let (text, mut same) = (upper.spell(comparison), self.lower.machine.comparisons());
            let program = match self.entries.iter().find(|(name, _)| names_it(name)) {
                Some((name, meant)) => {
                    self.unused.retain(|other| other.span != name.span);
                    self.condition(meant)
                }
                None => match same.find(|(_, other)| self.lower.spell(other) == text) {
                    Some((bit, _)) => {
                        let wire = self.wiring.circuit.bit(bit);
                        Ok(self.wiring.circuit.program(&[wire]))
                    }
                    None => Err(self.unmapped(&text, "name it with a `define`, and map that name")),
                },
            };
            mapped.extend(program.or_report(&mut self.faults).map(|program| (bit, program)));
        }
        mapped
    }

    fn finish(mut self, upper: &Protocol) -> Vec<Fault> {
        let commitments = upper.commitments().iter().map(|commitment| &commitment.name);
        let known = upper.roles().iter().chain(upper.facts()).chain(commitments);
        for name in self.unused {
            let is_first =
                self.entries.iter().find(|(it, _)| it.text == name.text).map(|(it, _)| it.span);
            self.faults.push(match known.clone().any(|it| *it == name.text) {
                true if is_first != Some(name.span) => name.repeated("the mapping of"),
                true => Fault::new(
                    name.span,
                    format!("`{}` is mapped to nothing of its kind in `{}`", name.text, self.lower.name),
                    "map a role to roles, a message or fact to a condition, and a commitment to commitments",
                ),
                false => Fault::unknown(
                    name.span,
                    Unknown::new("role, fact or commitment", &name.text, known.clone().map(SmolStr::as_str)),
                ),
            });
        }
        self.faults.extend(self.lowerer.faults);
        self.faults
    }
}

impl<'a> Wiring<'a> {
    /// For more conditions over a protocol that is already compiled.
    fn over(protocol: &'a Protocol) -> Self {
        let mut wiring = Self::new(&protocol.vocabulary);
        for extra in &protocol.machine.extras[wiring.extras.len()..] {
            let bit = wiring.fresh_bit(extra.clone());
            if let Extra::Comparison(comparison) = extra {
                wiring.remembered.insert(comparison.clone(), (bit, protocol.span));
            }
        }
        wiring
    }
}
