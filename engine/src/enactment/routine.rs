//! A message that is checked once, for all the enactments that come to the same node.

use super::Enactment;
use crate::bits::Bits;
use crate::graph::{Graph, NodeKey};
use crate::ids::MessageId;
use crate::machine::Consequences;
use crate::value::{Time, Value};

/// A message and its fields, with what checking them found at one node.
#[derive(Clone, Debug)]
pub struct Routine {
    message: MessageId,
    fields: Box<[Option<Value>]>,
    from: NodeKey,
    to: NodeKey,
    state: Bits,
    consequences: Consequences,
}

impl Routine {
    #[inline]
    pub fn message(&self) -> MessageId {
        self.message
    }

    #[inline]
    pub fn fields(&self) -> &[Option<Value>] {
        &self.fields
    }

    #[inline]
    pub fn node(&self) -> NodeKey {
        self.from
    }
}

impl Enactment {
    /// `None` if the message would be refused, or if a comparison makes its fate hang on more than
    /// the node.
    pub fn routine(
        &self,
        graph: &Graph,
        message: MessageId,
        fields: &[Option<Value>],
    ) -> Option<Routine> {
        let is_compared = !graph.protocol().machine.sending(message).inputs.is_empty();
        let branch = self.branch(graph, message, fields).ok().filter(|_| !is_compared)?;
        Some(Routine {
            message,
            fields: fields.into(),
            from: self.node(graph).key(),
            to: graph.follow(branch),
            state: branch.state.clone(),
            consequences: branch.consequences.clone(),
        })
    }

    /// Where its node was last seen. A [`Routine`] applies if it was made there.
    #[inline]
    pub fn node_key(&self) -> NodeKey {
        self.place
    }

    /// What [`Enactment::step`] does with the routine's message, if the enactment is at its node
    /// and no deadline is overdue. Otherwise nothing.
    #[inline(always)]
    pub fn repeat<'r>(
        &mut self,
        graph: &Graph,
        routine: &'r Routine,
        at: Time,
    ) -> Option<&'r Consequences> {
        if self.place != routine.from || self.overdue(graph, at).is_some() {
            return None;
        }
        self.remember(graph, routine.message, &routine.fields);
        self.arrive(graph, &routine.state, routine.to, &routine.consequences, at);
        Some(&routine.consequences)
    }
}
