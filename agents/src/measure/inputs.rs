//! What a measure can read of an ended enactment, besides what a rule could.

use handsel_engine::{OutcomeId, Protocol, RoleId, Type, Typed, Value};
use smol_str::{SmolStr, format_smolstr};

use crate::agent::Wire;
use crate::ledger::Entry;
use crate::shared::Shared;

#[derive(Debug)]
pub(super) enum Input {
    Complete,
    /// From its start to its last move.
    Duration,
    Messages,
    Lost,
    Refused,
    Earned(OutcomeId),
    Group(RoleId),
    Kind(RoleId),
    Parameter(RoleId, SmolStr, Type),
}

impl Input {
    /// Each under its name. What the protocol itself declares keeps its meaning.
    pub fn all(protocol: &Protocol) -> (Vec<Typed>, Vec<Self>) {
        let own = [
            ("complete", Type::Bool, Self::Complete),
            ("duration", Type::Duration, Self::Duration),
            ("messages", Type::Int, Self::Messages),
            ("lost", Type::Int, Self::Lost),
            ("refused", Type::Int, Self::Refused),
        ];
        let own = own.into_iter().filter(|(name, ..)| !protocol.declares(name));
        let mut all: Vec<_> = own.map(|(name, ty, input)| (name.into(), ty, input)).collect();
        for (position, outcome) in protocol.outcomes().iter().enumerate() {
            let name = format_smolstr!("outcome.{outcome}");
            all.push((name, Type::Bool, Self::Earned(OutcomeId::new(position))));
        }
        for (position, role_name) in protocol.roles().iter().enumerate() {
            let (role, dotted) =
                (RoleId::new(position), |it: &str| format_smolstr!("{role_name}.{it}"));
            let scripts = protocol.scripts().iter().filter(|script| script.roles.contains(role));
            for (Typed { name, ty }, _) in scripts.flat_map(|script| &script.parameters) {
                let ty = if *ty == Type::Int { Type::Money } else { *ty };
                all.push((dotted(name), ty, Self::Parameter(role, name.clone(), ty)));
            }
            all.push((dotted("group"), Type::Text, Self::Group(role)));
            all.push((dotted("kind"), Type::Text, Self::Kind(role)));
        }
        let is_field = |name: &SmolStr| {
            let (message, field) = name.split_once('.').unwrap_or_default();
            protocol.declares(message)
                && protocol
                    .message(message)
                    .is_ok_and(|id| protocol.messages()[id].field(field).is_ok())
        };
        all.retain(|(name, ..)| !is_field(name));
        all.into_iter().map(|(name, ty, input)| (Typed { name, ty }, input)).unzip()
    }

    /// `None` for a parameter that the role's player does not have.
    pub fn read(
        &self,
        shared: &Shared,
        node: &handsel_engine::Node,
        entry: &Entry,
    ) -> Option<Value> {
        let edition = shared.edition();
        let player = |role: &RoleId| &entry.cast(edition)[*role];
        let groups = |role| Some(shared.agents[player(role).agent? as usize].groups());
        let counted = |count: fn(&Wire) -> u64| {
            let wires = entry.seats.all_notes().filter_map(|notes| notes.wire.as_deref());
            Value::Int(wires.map(count).sum::<u64>().cast_signed())
        };
        Some(match self {
            Self::Complete => node.is_complete().into(),
            Self::Duration => (entry.enactment.time() - entry.began).into(),
            Self::Messages => entry.messages.cast_signed().into(),
            Self::Lost => counted(|wire| wire.lost),
            Self::Refused => counted(|wire| wire.refused),
            Self::Earned(outcome) => {
                node.end().is_some_and(|end| end.live().any(|earned| earned == *outcome)).into()
            }
            Self::Group(role) => Value::Text(groups(role)?[0].clone()),
            Self::Kind(role) => Value::Text(groups(role)?[1].clone()),
            Self::Parameter(role, name, ty) => {
                edition.conduct(player(role))?.parameter(name)?.clone().convert(*ty).ok()?
            }
        })
    }
}
