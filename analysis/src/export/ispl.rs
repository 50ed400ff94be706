//! ISPL, for MCMAS.

use std::fmt::Write;

use handsel_engine::Protocol;

use super::formula::Notation;
use super::model::{Claim, Declared, Model};
use crate::budget::{Budget, OverBudget};

const OBSERVER: &str = "\
Agent Observer
  Vars:
    present : boolean;
  end Vars
  Actions = {watch};
  Protocol:
    Other : {watch};
  end Protocol
  Evolution:
    present = true if present = true;
  end Evolution
end Agent
";

/// The environment holds the state and takes one event at each step.
///
/// MCMAS has one fairness for all formulas. So where a property is fair, the model starts both with
/// `fair` and without, and each property speaks of one of the two.
pub fn ispl(protocol: &Protocol, budget: Budget) -> Result<String, OverBudget> {
    let model = Model::of(protocol, budget)?;
    let mut text =
        format!("-- The protocol {}. Comparisons may turn out either way.\n", protocol.name());
    text += "Semantics = SingleAssignment;\n\n";
    environment(&model, &mut text);
    let literal =
        |level, value: bool| format!("Environment.{} = {value}", model.variables[&level].name);
    let constants = ["Environment.present = false", "Environment.present = true"];
    let notation = Notation { and: " and ", or: " or ", constants, literal: &literal };
    let _ = writeln!(text, "\n{OBSERVER}\nEvaluation\n  is_fair if Environment.fair = true;");
    model
        .atoms
        .iter()
        .for_each(|(name, (it, _))| _ = writeln!(text, "  {name} if {};", it.text(&notation)));
    text += "end Evaluation\n\nInitStates\n";
    for Declared { name, is_first_true, .. } in model.variables.values() {
        let _ = writeln!(text, "  Environment.{name} = {is_first_true} and");
    }
    let has_fair = model.claims.iter().any(|(_, is_fair, _)| *is_fair);
    text += if has_fair { "" } else { "  Environment.fair = false and\n" };
    text += "  Environment.present = true and Observer.present = true;\nend InitStates\n\n";
    if has_fair && !model.debts.is_empty() {
        text += "Fairness\n";
        model.debts.iter().for_each(|debt| _ = writeln!(text, "  !is_fair or !{debt};"));
        text += "end Fairness\n\n";
    }
    text += "Formulae\n  !is_fair -> AG (EF complete);\n";
    model.possibilities.iter().for_each(|atom| _ = writeln!(text, "  !is_fair -> EF {atom};"));
    for (name, is_fair, claim) in &model.claims {
        let _ = writeln!(
            text,
            "  -- {name}\n  {}is_fair -> {};",
            if *is_fair { "" } else { "!" },
            branching(claim)
        );
    }
    Ok(text + "end Formulae\n")
}

fn environment(Model { variables, steps, atoms, .. }: &Model, text: &mut String) {
    let literal = |level, value: bool| format!("{} = {value}", variables[&level].name);
    let constants = ["present = false", "present = true"];
    let notation = Notation { and: " and ", or: " or ", constants, literal: &literal };
    *text += "Agent Environment\n  Vars:\n    present : boolean;\n    fair : boolean;\n";
    for Declared { name, remark, .. } in variables.values() {
        let remark = remark.as_ref().map(|it| format!(" -- {it}")).unwrap_or_default();
        let _ = writeln!(text, "    {name} : boolean;{remark}");
    }
    let actions: Vec<_> = steps.iter().map(|step| step.name.as_str()).chain(["rest"]).collect();
    let _ = writeln!(text, "  end Vars\n  Actions = {{{}}};\n  Protocol:", actions.join(", "));
    steps.iter().for_each(|step| {
        _ = writeln!(text, "    {} : {{{}}};", step.guard.text(&notation), step.name)
    });
    let may_end = atoms["may_end"].0.text(&notation);
    let _ = writeln!(
        text,
        "    {may_end} : {{rest}};\n    Other : {{rest}};\n  end Protocol\n  Evolution:"
    );
    *text += "    present = true if present = true;\n";
    for (level, Declared { name, .. }) in variables {
        for step in steps {
            for (_, value) in step.writes.iter().filter(|(written, _)| written == level) {
                let (action, value) = (&step.name, value.text(&notation));
                let _ = writeln!(text, "    {name} = true if Action = {action} and {value};");
                let _ = writeln!(text, "    {name} = false if Action = {action} and !({value});");
            }
        }
    }
    *text += "  end Evolution\nend Agent\n";
}

fn branching(claim: &Claim) -> String {
    let paths = |always: &bool| if *always { 'A' } else { 'E' };
    match claim {
        Claim::Atom(name) => name.clone(),
        Claim::Not(operand) => format!("!({})", branching(operand)),
        Claim::Joined { is_all, parts } => {
            let parts: Vec<_> = parts.iter().map(branching).collect();
            format!("({})", parts.join(if *is_all { " and " } else { " or " }))
        }
        Claim::Path { always, operator, then } => {
            format!("({}{operator} {})", paths(always), branching(then))
        }
        Claim::Until { always, meanwhile, then } => {
            format!("{}({} U {})", paths(always), branching(meanwhile), branching(then))
        }
    }
}
