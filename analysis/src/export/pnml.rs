//! PNML, for Petri net tools.

use std::collections::BTreeSet;
use std::fmt::Write;

use quick_xml::escape::escape;

use crate::net::{Net, Touch};

const ABSTRACTION: &str = "Parameters are abstracted away: a token stands for any row of a belief, \
                           and a test of values may turn out either way.";

fn named(name: &str) -> String {
    format!("<name><text>{}</text></name>", escape(name))
}

impl Net {
    /// A read arc is a pair of arcs. Tools differ on inhibitor arcs, so a safe place gets a
    /// complement instead, and only a place that counts has them.
    pub fn to_pnml(&self) -> String {
        let arcs = || self.transitions.iter().flat_map(|transition| transition.arcs.iter());
        let complemented: BTreeSet<_> = arcs()
            .filter(|(at, touch)| touch.needs_none && self.places[*at].is_safe)
            .map(|(at, _)| at)
            .collect();
        let mut text = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {ABSTRACTION} -->\n\
             <pnml xmlns=\"http://www.pnml.org/version-2009/grammar/pnml\">\n\
             <net id=\"net\" type=\"http://www.pnml.org/version-2009/grammar/ptnet\">\n{}\n<page id=\"page\">\n",
            named(&self.name)
        );
        let mut place = |id: String, name: &str, tokens: u16| {
            let marking = format!("<initialMarking><text>{tokens}</text></initialMarking>");
            let _ = writeln!(
                text,
                "  <place id=\"{id}\">{}{}</place>",
                named(name),
                if tokens > 0 { &marking } else { "" }
            );
        };
        for (at, own) in self.places_in_use() {
            place(format!("p{at}"), &own.name, own.tokens);
            if complemented.contains(&at) {
                place(format!("n{at}"), &format!("not {}", own.name), 1 - own.tokens);
            }
        }
        for (at, transition) in self.transitions.iter().enumerate() {
            let _ = writeln!(
                text,
                "  <transition id=\"t{at}\">{}</transition>",
                named(&transition.name)
            );
        }
        for (own, transition) in self.transitions.iter().enumerate() {
            let id = format!("t{own}");
            for (at, Touch { takes, gives, needs_none }) in transition.arcs.iter() {
                let (place, complement) = (format!("p{at}"), format!("n{at}"));
                arc(&mut text, &place, &id, takes);
                arc(&mut text, &id, &place, gives);
                if complemented.contains(&at) {
                    let was_empty = u16::from(takes == 0);
                    arc(&mut text, &complement, &id, was_empty);
                    arc(&mut text, &id, &complement, u16::from(gives == 0));
                } else if needs_none {
                    let kind = "<arctype><text>inhibitor</text></arctype>";
                    let _ = writeln!(
                        text,
                        "  <arc id=\"{place}-o{id}\" source=\"{place}\" target=\"{id}\">{kind}</arc>"
                    );
                }
            }
        }
        text + "</page>\n</net>\n</pnml>\n"
    }
}

fn arc(text: &mut String, source: &str, target: &str, weight: u16) {
    let inscription = match weight {
        0 => return,
        1 => String::new(),
        _ => format!("<inscription><text>{weight}</text></inscription>"),
    };
    let _ = writeln!(
        text,
        "  <arc id=\"{source}-{target}\" source=\"{source}\" target=\"{target}\">{inscription}</arc>"
    );
}
