//! Which column holds what.

use handsel_engine::rules::FieldRef;
use handsel_engine::{MessageId, Protocol, RoleId, Unknown};
use rustc_hash::FxHashMap;

use crate::AuditError;
use crate::error::quoted;
use crate::options::Columns;

/// The columns that any log may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Common {
    Case,
    Activity,
    Time,
    /// Read where the time is only a time of day.
    Date,
    Lifecycle,
    Role,
    Resource,
}

/// For each of them, the usual headers, the likeliest first.
const USUAL: [&[&str]; 7] = [
    &[
        "case:concept:name",
        "enactment",
        "Case ID",
        "case-id",
        "case",
        "case key",
        "trace",
        "trace id",
    ],
    &[
        "concept:name",
        "Activity",
        "activity name",
        "message",
        "event",
        "event name",
        "task",
        "action",
    ],
    &[
        "time:timestamp",
        "time",
        "Complete Timestamp",
        "timestamp",
        "end timestamp",
        "end time",
        "event time",
        "datetime",
        "date/time",
        "date",
        "Start Timestamp",
        "start time",
    ],
    &["date"],
    &["lifecycle:transition", "lifecycle"],
    &["org:role"],
    &["org:resource"],
];
const NEEDED: [(Common, &str); 3] =
    [(Common::Case, "case"), (Common::Activity, "activity"), (Common::Time, "time")];

/// Without what people vary: letter case and width, spaces, underscores and a full stop.
pub(crate) fn folded(name: &str) -> String {
    let narrow = |it: char| match it {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(it) - 0xfee0) as u8),
        _ => it,
    };
    let letters = name.trim_end_matches('.').chars().map(narrow);
    let letters = letters.filter(|it| !it.is_whitespace() && !it.is_control() && *it != '_');
    letters.flat_map(char::to_lowercase).collect()
}

#[derive(Clone, Default)]
struct Slot {
    /// The header that an option gave it.
    named: Option<String>,
    /// How far down the slot's list its header is, and whether that is spelt otherwise.
    rank: (usize, bool),
    column: Option<(usize, String)>,
    has_rival: bool,
}

#[derive(Clone)]
pub(crate) struct Layout {
    /// The common ones, one for each role, and one for each field.
    slots: Vec<Slot>,
    first_fields: Vec<usize>,
    /// By folded header, the slots that it can fill: each with its rank, and its own spelling.
    candidates: FxHashMap<String, Vec<(usize, usize, String)>>,
}

impl Layout {
    pub fn new(protocol: &Protocol, columns: &Columns) -> Result<Self, Unknown> {
        let mut layout =
            Self { slots: Vec::new(), first_fields: Vec::new(), candidates: FxHashMap::default() };
        let named = [
            &columns.case,
            &columns.activity,
            &columns.time,
            &None,
            &columns.lifecycle,
            &None,
            &None,
        ];
        for (usual, named) in USUAL.into_iter().zip(named) {
            layout.add(named.as_ref(), usual.iter().map(|name| (*name).to_owned()));
        }
        columns.parties.iter().try_for_each(|(role, _)| protocol.role(role).map(drop))?;
        for role in protocol.roles() {
            let named = columns.parties.iter().find(|(it, _)| it == role).map(|(_, header)| header);
            let is_taken = handsel_scenarios::FIRST_COLUMNS.contains(&role.as_str());
            layout.add(named, Some(role.to_string()).filter(|_| !is_taken).into_iter());
        }
        let mut known = Vec::new();
        for message in protocol.messages() {
            layout.first_fields.push(layout.slots.len());
            for (field, alias) in message.fields.iter().zip(&message.field_aliases) {
                let names = [format!("{}.{}", message.name, field.name), field.name.to_string()];
                let named =
                    names.iter().find_map(|name| columns.fields.iter().find(|(it, _)| it == name));
                let usual = [
                    Some(names[0].clone()),
                    alias.as_deref().map(str::to_owned),
                    Some(names[1].clone()),
                ];
                layout.add(named.map(|(_, header)| header), usual.into_iter().flatten());
                known.extend(names);
            }
        }
        match columns.fields.iter().find(|(field, _)| !known.contains(field)) {
            Some((field, _)) => Err(Unknown::new("field", field, known.iter().map(String::as_str))),
            None => Ok(layout),
        }
    }

    fn add(&mut self, named: Option<&String>, usual: impl Iterator<Item = String>) {
        let mut names = named.map_or_else(|| usual.collect(), |named| vec![named.clone()]);
        // The case's own attributes stand in for the row's.
        if self.slots.len() >= USUAL.len() || named.is_some() {
            names.extend(names.clone().iter().map(|name| format!("case:{name}")));
        }
        for (rank, name) in names.into_iter().enumerate() {
            self.candidates.entry(folded(&name)).or_default().push((self.slots.len(), rank, name));
        }
        self.slots.push(Slot { named: named.cloned(), ..Slot::default() });
    }

    pub fn may_use(&self, header: &str) -> bool {
        self.candidates.contains_key(&folded(header))
    }

    pub fn offer(&mut self, header: &str, column: usize) {
        let Some(candidates) = self.candidates.get(&folded(header)) else { return };
        for (slot, rank, spelling) in candidates {
            let (slot, rank) = (&mut self.slots[*slot], (*rank, spelling != header.trim()));
            if slot.column.is_none() || rank < slot.rank {
                (slot.rank, slot.column, slot.has_rival) =
                    (rank, Some((column, header.trim().to_owned())), false);
            } else if rank == slot.rank && slot.column.as_ref().is_some_and(|(it, _)| *it != column)
            {
                slot.has_rival = true;
            }
        }
    }

    #[inline]
    fn column(&self, slot: usize) -> Option<(usize, &str)> {
        self.slots[slot].column.as_ref().map(|(column, header)| (*column, header.as_str()))
    }

    #[inline]
    pub fn common(&self, common: Common) -> Option<(usize, &str)> {
        self.column(common as usize)
    }

    pub fn is_named(&self, common: Common) -> bool {
        self.slots[common as usize].named.is_some()
    }

    #[inline]
    pub fn party(&self, role: RoleId) -> Option<(usize, &str)> {
        self.column(USUAL.len() + role.index())
    }

    #[inline]
    pub fn field(&self, message: MessageId, field: usize) -> Option<(usize, &str)> {
        self.column(self.first_fields[message] + field)
    }

    /// What it lacks of the columns that every log has.
    pub fn lacks(&self) -> Vec<String> {
        let lacking = NEEDED.into_iter().filter(|(common, _)| self.common(*common).is_none());
        let lacking = lacking.map(|(common, name)| match &self.slots[common as usize].named {
            Some(header) => format!("no column {} for the {name}", quoted(header)),
            None => format!("no column for the {name} (name it with --{name})"),
        });
        lacking.collect()
    }

    /// `is_sent` says whether the log has a message.
    pub fn check(
        &self,
        protocol: &Protocol,
        is_sent: impl Fn(MessageId) -> bool,
    ) -> Result<(), AuditError> {
        for Slot { named, column, has_rival, .. } in &self.slots {
            match (named, column) {
                (Some(header), None) => {
                    return Err(AuditError::Log(format!("no column {}", quoted(header))));
                }
                (_, Some((_, header))) if *has_rival => {
                    return Err(AuditError::Log(format!(
                        "two columns are called {}; rename one",
                        quoted(header)
                    )));
                }
                _ => {}
            }
        }
        for (message, declared) in (0..).map(MessageId::new).zip(protocol.messages()) {
            for (field, typed) in declared.fields.iter().enumerate() {
                if self.field(message, field).is_none()
                    && is_sent(message)
                    && protocol.reads(FieldRef { message, field })
                {
                    return Err(AuditError::Log(format!(
                        "no column for `{0}.{1}`, which the protocol reads; name it with --field {1}=HEADER",
                        declared.name, typed.name
                    )));
                }
            }
        }
        Ok(())
    }
}
