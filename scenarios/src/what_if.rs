//! Replaying a journal under another protocol, to see which enactments would have fared
//! differently.

use std::collections::HashMap;
use std::sync::Arc;

use handsel_agents::journal::{Cut, JournalError, Reader, Selection};
use handsel_agents::{Cause, Happening, Record, Sent, Shift, Uuid};
use handsel_engine::{Consequences, Enactment, Event, Fields, Graph, Move, Protocol, Time, Value};
use indexmap::IndexSet;
use serde::Serialize;

/// A declaration that is not the same in both protocols.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Redefinition {
    /// Such as `message pay` or `prefer`.
    pub name: String,
    pub was: Option<String>,
    pub now: Option<String>,
}

/// The first record at which an enactment goes otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Divergence {
    pub enactment: Uuid,
    pub number: u64,
    pub record: u64,
    /// What the journal has.
    pub expected: String,
    /// What the other protocol makes of it.
    pub actual: String,
}

#[derive(Debug, Default, Serialize)]
pub struct WhatIf {
    pub enactments: u64,
    pub diverged: u64,
    pub redefinitions: Vec<Redefinition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

/// Takes each recorded message at its recorded time under `protocol`, whose own deadlines pass.
pub fn what_if(
    reader: &mut Reader,
    selection: &Selection,
    protocol: impl Into<Arc<Protocol>>,
    mut on_divergence: impl FnMut(Divergence),
) -> Result<WhatIf, JournalError> {
    let (other, mut found) = (Graph::new(protocol), WhatIf::default());
    let (mut shadows, mut graphs, mut changed) = (HashMap::new(), HashMap::new(), IndexSet::new());
    found.cut = reader.walk(selection, |moment| {
        let Some((standing, record)) = moment.standing.zip(moment.record()?) else { return Ok(()) };
        let graph = graphs.entry(standing.edition).or_insert_with(|| {
            changed.extend(redefinitions(standing.graph.protocol(), other.protocol()));
            other.clone().under(standing.graph.regime().clone())
        });
        graph.refresh();
        if let Happening::Started { .. } = record.happening {
            found.enactments += 1;
            shadows.insert(record.number, Enactment::begin(graph, record.time));
        }
        let followed = shadows
            .get_mut(&record.number)
            .map(|enactment| Shadow { graph, enactment }.follow(&record));
        if let Some(Err((expected, actual))) = &followed {
            found.diverged += 1;
            let (enactment, number, expected, actual) =
                (standing.id, record.number, expected.clone(), actual.clone());
            on_divergence(Divergence {
                enactment,
                number,
                record: moment.row.position,
                expected,
                actual,
            });
        }
        if standing.closes || followed.is_some_and(|followed| followed.is_err()) {
            shadows.remove(&record.number);
        }
        Ok(())
    })?;
    Ok(WhatIf { redefinitions: changed.into_iter().collect(), ..found })
}

fn redefinitions(old: &Protocol, new: &Protocol) -> Vec<Redefinition> {
    let (old, new) = (old.definitions(), new.definitions());
    let names: IndexSet<_> = old.keys().chain(new.keys()).collect();
    let both = names.into_iter().map(|name| Redefinition {
        name: name.clone(),
        was: old.get(name).cloned(),
        now: new.get(name).cloned(),
    });
    let squeezed = |text: &Option<String>| {
        text.as_ref().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    both.filter(|each| squeezed(&each.was) != squeezed(&each.now)).collect()
}

/// What was expected, and what happens instead.
type Differs = (String, String);

struct Shadow<'a> {
    graph: &'a Graph,
    enactment: &'a mut Enactment,
}

impl Shadow<'_> {
    fn follow(&mut self, record: &Record) -> Result<(), Differs> {
        let protocol = self.graph.protocol();
        match &record.happening {
            Happening::Started { changes, .. } => {
                self.compare("the start", changes, self.graph.opening())
            }
            Happening::Sent(sent) => self.send(sent, record.time),
            Happening::TimedOut { timeout, due, changes } => {
                let expected = format!("{timeout}, due at {due}");
                let running = self.enactment.node(self.graph).timeouts().iter().copied();
                let same = running
                    .into_iter()
                    .find(|it| protocol.event_name(Event::Timeout(*it)) == *timeout);
                match same.and_then(|same| Some((same, self.enactment.due(protocol, same)?))) {
                    Some((same, now_due)) if now_due == *due => {
                        let passed =
                            self.enactment.step(self.graph, Move::Timeout(same), record.time);
                        self.compare(
                            timeout,
                            changes,
                            passed.map_err(|why| (expected, why.to_string()))?,
                        )
                    }
                    Some((_, now_due)) => Err((expected, format!("it is due at {now_due}"))),
                    None => Err((expected, "no such deadline is running".to_owned())),
                }
            }
            Happening::Noop { role, holds, .. } => {
                let outranked =
                    holds.iter().filter(|hold| matches!(hold.cause, Cause::Outranked { .. }));
                let mut outranked = outranked.filter_map(|hold| hold.subject.as_ref());
                let is_favoured =
                    |name: &&_| self.child(name).is_some_and(|child| child.is_favoured);
                outranked.find(is_favoured).map_or(Ok(()), |name| {
                    Err((
                        format!("{role} waits, as `{name}` is outranked"),
                        format!("`{name}` is among the best"),
                    ))
                })
            }
            Happening::Ended { complete, outcomes, .. } => {
                self.ensure_none_overdue("the end", record.time)?;
                let node = self.enactment.node(self.graph);
                let earned = node.earned();
                let earned = earned.map(|outcome| protocol.outcomes()[outcome].as_str()).collect();
                let expected =
                    ending(*complete, outcomes.iter().map(|outcome| outcome.as_str()).collect());
                let actual = ending(node.is_complete(), earned);
                if expected == actual { Ok(()) } else { Err((expected, actual)) }
            }
            _ => Ok(()),
        }
    }

    fn child(&self, message: &smol_str::SmolStr) -> Option<&handsel_engine::Child> {
        self.enactment
            .node(self.graph)
            .child(Event::Message(self.graph.protocol().message(message).ok()?))
    }

    fn ensure_none_overdue(&self, expected: &str, time: Time) -> Result<(), Differs> {
        self.enactment.overdue(self.graph, time).map_or(Ok(()), |(timeout, due)| {
            let timeout = self.graph.protocol().event_name(Event::Timeout(timeout));
            Err((format!("{expected} at {time}"), format!("{timeout} comes first, due at {due}")))
        })
    }

    fn send(&mut self, sent: &Sent, time: Time) -> Result<(), Differs> {
        let (protocol, expected) =
            (self.graph.protocol(), format!("{} sends `{}`", sent.sender, sent.message));
        let differs = |actual: &dyn ToString| (expected.clone(), actual.to_string());
        self.ensure_none_overdue(&expected, time)?;
        let id = protocol.message(&sent.message).map_err(|why| differs(&why))?;
        let message = &protocol.messages()[id];
        if protocol.roles()[message.sender] != sent.sender {
            return Err(differs(&format!("only {} sends it", protocol.roles()[message.sender])));
        }
        // A field that the other protocol does without is left out.
        let fields = message.fields.iter().map(|typed| {
            let value =
                sent.fields.get(typed.name.as_str()).map(|json| Value::from_json(json, typed.ty));
            value.transpose().map_err(|why| differs(&format!("for `{}`, {why}", typed.name)))
        });
        let fields = fields.collect::<Result<Fields, _>>()?;
        let was_best =
            sent.decision.as_ref().is_some_and(|decision| decision.best.contains(&sent.message));
        if was_best && self.child(&sent.message).is_some_and(|child| !child.is_best) {
            let best: Vec<_> = self
                .enactment
                .node(self.graph)
                .best()
                .map(|best| best.step.name(protocol))
                .collect();
            return Err((
                format!("{expected}, as one of the best"),
                format!("the best is {}", best.join(", ")),
            ));
        }
        let consequences = self
            .enactment
            .step(self.graph, Move::Send(id, &fields), time)
            .map_err(|why| differs(&why))?;
        match (&sent.deviation, &consequences.deviation) {
            (None, Some(why)) => return Err(differs(why)),
            (Some(why), None) => {
                return Err((format!("{expected}, though {why}"), "it is enabled".into()));
            }
            _ => {}
        }
        self.compare(&format!("`{}`", sent.message), &sent.changes, consequences)
    }

    /// The order between commitments does not count: it follows the order of their declarations.
    fn compare(
        &self,
        event: &str,
        recorded: &[Shift],
        consequences: &Consequences,
    ) -> Result<(), Differs> {
        let [expected, actual] =
            [recorded.to_vec(), Shift::all(self.graph.protocol(), consequences)].map(
                |mut shifts| {
                    shifts.sort_by(|left, right| left.commitment.cmp(&right.commitment));
                    let shifts: Vec<_> = shifts
                        .iter()
                        .map(|shift| format!("{} {}", shift.subject(), shift.to))
                        .collect();
                    match shifts.is_empty() {
                        true => format!("{event} changes no commitment"),
                        false => format!("{event} makes {}", shifts.join(", ")),
                    }
                },
            );
        if expected == actual { Ok(()) } else { Err((expected, actual)) }
    }
}

fn ending(is_complete: bool, mut outcomes: Vec<&str>) -> String {
    outcomes.sort_unstable();
    let earned = if outcomes.is_empty() { "no outcome".to_owned() } else { outcomes.join(", ") };
    format!("it ends {}, and earns {earned}", if is_complete { "complete" } else { "incomplete" })
}
