//! Telling records as they come.

use std::collections::HashMap;

use handsel::{
    CommitmentState, Decision, Duration, Effect, Happening, Hold, Protocol, Record, Sent, Shift,
    Time, Value, why_sent,
};

use crate::output::{BAD, FAINT, GOOD, NOTABLE, STRONG, listed, plain, push_line};

#[derive(Default)]
pub struct Narrator {
    /// The open enactments, by number.
    open: HashMap<u64, Thread>,
    /// The one that was told of last.
    latest: Option<u64>,
}

struct Thread {
    began: Option<Time>,
    /// As time passes, it is mentioned.
    told_up_to: Time,
    /// Each role's latest Noop, which is not told again while its reasons stand.
    noops: HashMap<String, Vec<Hold>>,
}

impl Thread {
    fn new(record: &Record, began: Option<Time>) -> Self {
        Self { began, told_up_to: record.time, noops: HashMap::new() }
    }

    /// To the second since the start, as `+1d4h`; or in full, if the start was not seen.
    fn when(&self, time: Time) -> String {
        let Some(micros) = self.began.map(|began| (time - began).as_micros()) else {
            return time.to_string();
        };
        format!(
            "+{}",
            Duration::from_micros(if micros < 1_000_000 {
                micros
            } else {
                micros - micros % 1_000_000
            })
        )
    }
}

impl Narrator {
    /// One record, apart from those before it.
    pub fn alone(protocol: &Protocol, record: &Record) -> String {
        Page::of(protocol, record, &mut Thread::new(record, None))
    }

    /// `position` is the record's in its journal.
    pub fn tell(&mut self, protocol: &Protocol, record: &Record, position: Option<u64>) -> String {
        let (is_start, mut text) =
            (matches!(record.happening, Happening::Started { .. }), String::new());
        let new = || Thread::new(record, is_start.then_some(record.time));
        let (mut thread, was_open) =
            self.open.remove(&record.number).map_or_else(|| (new(), false), |it| (it, true));
        let mut page = Page::of(protocol, record, &mut thread);
        if let Some((position, end)) = position.zip(page.find('\n')) {
            page.insert_str(end, &format!("  {FAINT}[{position}]{FAINT:#}"));
        }
        if !page.is_empty() {
            match self.latest.replace(record.number) {
                Some(_) if is_start => text.push('\n'),
                latest if !is_start && latest != Some(record.number) => {
                    push_line!(text, "\n{FAINT}enactment {}{FAINT:#}", record.number);
                }
                _ => {}
            }
            if record.time - thread.told_up_to >= Duration::seconds(1) {
                thread.told_up_to = record.time;
                push_line!(text, "     {NOTABLE}at {}{NOTABLE:#}", thread.when(record.time));
            }
        }
        let goes_on = match record.happening {
            Happening::Ended { lingers, .. } => lingers,
            Happening::Closed { .. } => false,
            Happening::Refused { .. } | Happening::PolicyFailed { .. } => was_open,
            _ => true,
        };
        self.open.extend(goes_on.then_some((record.number, thread)));
        text + &page
    }
}

struct Page<'a> {
    text: String,
    protocol: &'a Protocol,
    width: usize,
}

impl Page<'_> {
    fn of(protocol: &Protocol, record: &Record, thread: &mut Thread) -> String {
        let width = protocol.roles().iter().map(|role| role.chars().count()).max().unwrap_or(0);
        let mut page = Page { text: String::new(), protocol, width };
        page.happening(record, thread);
        page.text
    }

    fn headline(&mut self, sequence: Option<u64>, role: &str, what: &str) {
        let sequence = sequence.map(|sequence| sequence.to_string()).unwrap_or_default();
        push_line!(self.text, "{sequence:>3}  {role:width$}  {what}", width = self.width);
    }

    fn detail(&mut self, what: &str) {
        self.headline(None, "", &format!("  {what}"));
    }

    fn happening(&mut self, record: &Record, thread: &mut Thread) {
        match &record.happening {
            Happening::Started { players, changes, .. } => {
                let players = players.iter().map(|(role, player)| match role == player {
                    true => role.to_string(),
                    false => format!("{player} as {role}"),
                });
                let title = format!(
                    "{STRONG}{}, enactment {}{STRONG:#}",
                    self.protocol.name(),
                    record.number
                );
                push_line!(
                    self.text,
                    "{title}: {} {FAINT}({}){FAINT:#}",
                    listed(players),
                    record.enactment
                );
                self.changes(changes);
            }
            Happening::Sent(sent) => {
                thread.noops.remove(sent.sender.as_str());
                self.sent(record.sequence, sent);
            }
            Happening::TimedOut { timeout, due, changes } => {
                let due = thread.when(*due);
                self.headline(
                    Some(record.sequence),
                    "",
                    &format!("{BAD}{timeout}{BAD:#}, due at {due}"),
                );
                self.changes(changes);
            }
            Happening::Fired { role, decision, effects } => {
                self.headline(None, role, &format!("fires `{}`", listed(&decision.rule)));
                self.decided(decision);
                self.effects(effects);
            }
            Happening::Noop { role, holds, .. } => {
                if thread.noops.insert(role.to_string(), holds.clone()).as_ref() != Some(holds) {
                    for (position, hold) in holds.iter().enumerate() {
                        let (role, label) =
                            if position == 0 { (role.as_str(), "Noop:") } else { ("", "") };
                        let reason = reason(hold, thread);
                        self.headline(
                            None,
                            role,
                            &format!("{FAINT}{label:5} {}{FAINT:#}", plain(&reason)),
                        );
                    }
                }
            }
            Happening::Refused { role, message, why } => {
                self.headline(
                    None,
                    role,
                    &format!("{NOTABLE}{} is refused{NOTABLE:#}: {}", plain(message), plain(why)),
                );
            }
            // The Noop that follows says the same.
            Happening::PolicyFailed { .. } | Happening::Closed { .. } => {}
            Happening::Ended { ending, complete, outcomes, .. } => {
                let (style, state) =
                    if *complete { (GOOD, "complete") } else { (NOTABLE, "incomplete") };
                let earned = if outcomes.is_empty() {
                    String::new()
                } else {
                    format!(", and earns {}", listed(outcomes))
                };
                push_line!(
                    self.text,
                    "     {style}The end{style:#}: {}. It is {state}{earned}.",
                    listed([ending])
                );
            }
        }
    }

    fn sent(&mut self, sequence: u64, sent: &Sent) {
        // A recovered enactment may be under an earlier protocol, which had other messages.
        let message =
            self.protocol.message(&sent.message).ok().map(|id| &self.protocol.messages()[id]);
        let mut fields: Vec<_> = sent
            .fields
            .iter()
            .map(|(name, json)| {
                let declared =
                    message.and_then(|it| it.field(name).ok().map(|at| (at, it.fields[at].ty)));
                let value = declared.and_then(|(_, ty)| Value::from_json(json, ty).ok());
                (declared, format!("{name}: {}", value.unwrap_or_else(|| json.clone().into())))
            })
            .collect();
        fields.sort();
        let fields = if fields.is_empty() {
            String::new()
        } else {
            format!("({})", listed(fields.iter().map(|(_, it)| it)))
        };
        let receivers = message
            .map(|it| format!(" to {}", listed(self.protocol.role_names(it.receivers))))
            .unwrap_or_default();
        self.headline(
            Some(sequence),
            &sent.sender,
            &format!("{STRONG}{}{STRONG:#}{fields}{receivers}", sent.message),
        );
        if let Some(decision) = &sent.decision {
            self.detail(&format!(
                "{FAINT}why: {}{FAINT:#}",
                plain(&why_sent(&sent.message, decision))
            ));
        }
        if let Some(why) = &sent.deviation {
            self.detail(&format!("{BAD}a deviation{BAD:#}: {}", plain(why)));
        }
        self.changes(&sent.changes);
        for late in &sent.late {
            self.detail(&format!("{late}: {NOTABLE}performed late{NOTABLE:#}, and stays violated"));
        }
        sent.decision.iter().for_each(|decision| self.decided(decision));
        self.effects(&sent.effects);
    }

    fn changes(&mut self, changes: &[Shift]) {
        for shift @ Shift { commitment, from, to, .. } in changes {
            let style = match to {
                CommitmentState::Discharged => GOOD,
                CommitmentState::Violated | CommitmentState::Cancelled => BAD,
                _ => NOTABLE,
            };
            let id = self
                .protocol
                .commitment(commitment)
                .ok()
                .filter(|_| to.is_active() && !from.is_active());
            let terms =
                id.map(|id| format!(" ({})", plain(&self.protocol.terms(id)))).unwrap_or_default();
            self.detail(&format!("{}: {from} -> {style}{to}{style:#}{terms}", shift.subject()));
        }
    }

    fn effects(&mut self, effects: &[Effect]) {
        for Effect { name, data, .. } in effects {
            self.detail(&plain(&format!("effect {name}: {data}")));
        }
    }

    fn decided(&mut self, decision: &Decision) {
        for change in &decision.beliefs {
            let verb = if change.added { "believes" } else { "forgets" };
            self.detail(&format!(
                "{FAINT}{verb} {}({}){FAINT:#}",
                change.belief,
                listed(&change.row)
            ));
        }
        if !decision.started.is_empty() {
            self.detail(&format!(
                "starts {}",
                crate::output::counted(decision.started.len() as u64, "enactment")
            ));
        }
    }
}

fn reason(hold: &Hold, thread: &Thread) -> String {
    match hold.cause.until() {
        Some(until) => hold.to_string().replace(&until.to_string(), &thread.when(until)),
        None => hold.to_string(),
    }
}
