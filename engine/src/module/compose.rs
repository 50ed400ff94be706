//! `protocol B = A + T`: the blocks whose items make up a protocol.

use super::Module;
use crate::diagnostic::Fault;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{Block, Item, Message};
use crate::unknown::Unknown;

impl Module {
    /// The blocks of `protocol` in text order, ending with itself. One that is reached twice counts
    /// once.
    pub(super) fn parts<'a>(&'a self, protocol: &'a Block) -> Result<Vec<&'a Block>, Fault> {
        let mut parts = Vec::new();
        self.gather(protocol, &mut Vec::new(), &mut parts)?;
        Ok(parts)
    }

    fn gather<'a>(
        &'a self,
        block: &'a Block,
        open: &mut Vec<&'a Block>,
        parts: &mut Vec<&'a Block>,
    ) -> Result<(), Fault> {
        open.push(block);
        for name in &block.parts {
            let is_named = |other: &&Block| other.name.text == name.text;
            if open.iter().any(is_named) {
                let message = format!("`{}` is made out of itself", name.text);
                return Err(Fault::new(name.span, message, "give the result a new name"));
            }
            if open.len() > limits::NESTING {
                return Err(Fault::too_deep(name.span));
            }
            if !parts.iter().any(is_named) {
                let known = self.blocks().map(|other| other.name.text.as_str());
                let unknown = |text: &str| Unknown::new("protocol or transformer", text, known);
                let part =
                    name.resolve(|text| self.blocks().find(is_named).ok_or_else(|| unknown(text)))?;
                self.gather(part, open, parts)?;
            }
        }
        open.pop();
        parts.push(block);
        Ok(())
    }
}

pub(super) fn items<'a>(parts: &[&'a Block]) -> Vec<&'a Item> {
    parts.iter().flat_map(|part| &part.items).collect()
}

/// What each item defines, or adds to, and where it stands.
pub(super) fn definitions(parts: &[&Block]) -> Vec<(String, Span)> {
    let name = |item: &Item| match item {
        Item::Roles(_) => "roles".to_owned(),
        Item::Facts(_) => "fact".to_owned(),
        Item::Define(name, _) => format!("define {}", name.text),
        Item::Commitment(commitment) => format!("commitment {}", commitment.name.text),
        Item::Message(Message { name, .. }) | Item::Extend(name, _) => {
            format!("message {}", name.text)
        }
        Item::Initially(_) => "initially".to_owned(),
        Item::Final(_) => "final".to_owned(),
        Item::Constraint(_) => "constraint".to_owned(),
        Item::Outcome(name, _) => format!("outcome {}", name.text),
        Item::Property { name, .. } => format!("property {}", name.text),
        Item::Prefer(_) => "prefer".to_owned(),
    };
    parts
        .iter()
        .flat_map(|part| part.items.iter().map(name).zip(part.spans.iter().copied()))
        .collect()
}
