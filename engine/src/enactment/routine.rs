//! A message that is checked once, for all the enactments that come to the same node.

use super::Enactment;
use crate::graph::{Branch, Graph, NodeKey};
use crate::ids::MessageId;
use crate::value::Value;

/// A message and its fields, with the branch that checking them led to at one node.
///
/// As [`Move::Routine`](super::Move::Routine) it means what [`Move::Send`](super::Move::Send) does,
/// anywhere. At its own node, the check is a look-up.
#[derive(Clone, Debug)]
pub struct Routine {
    message: MessageId,
    fields: Box<[Option<Value>]>,
    node: NodeKey,
    child: usize,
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
        self.node
    }

    #[inline(always)]
    pub(super) fn branch<'g>(&self, enactment: &Enactment, graph: &'g Graph) -> Option<&'g Branch> {
        let node = Some(enactment.node(graph)).filter(|node| node.key() == self.node)?;
        node.children().get(self.child)?.branches.first()
    }
}

impl Enactment {
    /// `None` if the message would be refused, or if a comparison makes its fate hang on more than the node.
    pub fn routine(
        &self,
        graph: &Graph,
        message: MessageId,
        fields: &[Option<Value>],
    ) -> Option<Routine> {
        let (node, is_compared) =
            (self.node(graph), !graph.protocol().machine.sending(message).inputs.is_empty());
        let child = node.children().iter().position(|child| child.message() == Some(message))?;
        let is_fixed = !is_compared && self.branch(graph, message, fields).is_ok();
        is_fixed.then(|| Routine { message, fields: fields.into(), node: node.key(), child })
    }
}
