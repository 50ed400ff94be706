//! Promela, for SPIN.

use std::fmt::Write;

use handsel_engine::Protocol;

use super::formula::Notation;
use super::model::{Claim, Declared, Model};
use crate::budget::{Budget, OverBudget};

/// One process takes one event at each step. A claim `never_...` fails just where something can
/// happen, and each property that LTL can state is a claim too.
pub fn promela(protocol: &Protocol, budget: Budget) -> Result<String, OverBudget> {
    let Model { variables, steps, atoms, possibilities, debts, claims } =
        Model::of(protocol, budget)?;
    let literal =
        |level, value: bool| format!("{}{}", if value { "" } else { "!" }, variables[&level].name);
    let notation =
        Notation { and: " && ", or: " || ", constants: ["false", "true"], literal: &literal };
    let mut text =
        format!("/* The protocol {}. Comparisons may turn out either way. */\n\n", protocol.name());
    for Declared { name, is_first_true, remark } in variables.values() {
        let remark = remark.as_ref().map(|it| format!(" /* {it} */")).unwrap_or_default();
        let _ = writeln!(text, "bool {name} = {is_first_true};{remark}");
    }
    let most_written = steps.iter().map(|step| step.writes.len()).max().unwrap_or(0).max(1);
    let _ = writeln!(
        text,
        "hidden byte new_value[{most_written}];\n\n/* These follow from the above. */"
    );
    atoms.iter().for_each(|(name, (_, first))| _ = writeln!(text, "bool {name} = {first};"));
    text += "\ninline observe() {\n";
    atoms
        .iter()
        .for_each(|(name, (it, _))| _ = writeln!(text, "  {name} = {};", it.text(&notation)));
    text += "}\n\nactive proctype enactment() {\nend:\n  do\n";
    for step in &steps {
        let _ = writeln!(
            text,
            "  :: d_step {{\n    {} ->\n    printf(\"{}\\n\");",
            step.guard.text(&notation),
            step.name
        );
        for (at, (_, value)) in step.writes.iter().enumerate() {
            let _ = writeln!(text, "    new_value[{at}] = {};", value.text(&notation));
        }
        for (at, (level, _)) in step.writes.iter().enumerate() {
            let _ = writeln!(text, "    {} = new_value[{at}];", variables[level].name);
        }
        text += "    observe()\n  }\n";
    }
    text += "  :: d_step { may_end -> printf(\"rest\\n\") }\n  od\n}\n\n";
    for atom in possibilities.iter().map(String::as_str).chain(["complete"]) {
        let _ = writeln!(text, "ltl never_{atom} {{ [] !{atom} }}");
    }
    let fairness: Vec<_> = debts.iter().map(|debt| format!("([] <> !{debt})")).collect();
    for (name, is_fair, claim) in &claims {
        let _ = match linear(claim) {
            None => writeln!(text, "/* LTL cannot state {name}. */"),
            Some(claim) if *is_fair && !debts.is_empty() => {
                writeln!(text, "ltl {name} {{ ({}) -> {claim} }}", fairness.join(" && "))
            }
            Some(claim) => writeln!(text, "ltl {name} {{ {claim} }}"),
        };
    }
    Ok(text)
}

/// The same claim of each path, for the forms where that is known to mean the same.
fn linear(claim: &Claim) -> Option<String> {
    let is_atom = |claim: &Claim| matches!(claim, Claim::Atom(_));
    match claim {
        Claim::Atom(name) => Some(name.clone()),
        Claim::Joined { is_all, parts }
            if *is_all || parts.iter().filter(|it| !is_atom(it)).count() < 2 =>
        {
            let parts: Vec<_> = parts.iter().map(linear).collect::<Option<_>>()?;
            Some(format!("({})", parts.join(if *is_all { " && " } else { " || " })))
        }
        Claim::Path { always: true, operator: 'G', then } => {
            Some(format!("([] {})", linear(then)?))
        }
        Claim::Path { always: true, operator: 'F', then } if is_atom(then) => {
            Some(format!("(<> {})", linear(then)?))
        }
        Claim::Until { always: true, meanwhile, then } if is_atom(meanwhile) && is_atom(then) => {
            Some(format!("({} U {})", linear(meanwhile)?, linear(then)?))
        }
        _ => None,
    }
}
