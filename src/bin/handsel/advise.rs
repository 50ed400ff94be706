//! `handsel advise`.

use handsel::engine::{Graph, Picture, Source, Trail};
use handsel::{Advice, Choice, CommitmentState};
use serde::Serialize;
use serde_json::json;

use crate::output::{FAINT, GOOD, Output, STRONG, Verdict, joined, listed, push_line};
use crate::target::Target;

const EXAMPLES: &str = "\
Examples:
  handsel advise exchange --role customer
  handsel advise order --role seller --after 'ask, quote(price: 20)'
  handsel advise exchange -p Exchange --tree 3 | dot -Tsvg > tree.svg
  handsel advise exchange -p Exchange --after pay --ranking --format mermaid";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Advise {
    #[command(flatten)]
    target: Target,
    /// The role to advise
    #[arg(short, long, required_unless_present = "picture")]
    role: Option<String>,
    /// The messages and timeouts so far, separated by commas, with fields or without
    #[arg(long, value_name = "EVENTS")]
    after: Vec<String>,
    /// Draw the evolution tree to this depth
    #[arg(long, value_name = "DEPTH", group = "picture")]
    tree: Option<usize>,
    /// Draw the ranking of the state's children
    #[arg(long, group = "picture")]
    ranking: bool,
    /// The language to draw in
    #[arg(long, value_enum, default_value_t, requires = "picture")]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Dot,
    Mermaid,
}

#[derive(Serialize)]
struct Advised {
    #[serde(flatten)]
    advice: Advice,
    assumed: Vec<String>,
}

impl Advise {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let graph = Graph::new(self.target.compile()?);
        let role = self.role.map(|role| graph.protocol().role(&role)).transpose()?;
        let Trail { enactment, assumed } =
            Trail::follow(&graph, Source::new("--after", self.after.join(", ")))?;
        let picture = match (self.tree, role) {
            (Some(depth), _) => Picture::tree(&graph, &enactment, depth)?,
            (None, Some(role)) if !self.ranking => {
                let mut advice = enactment.advise(&graph, role);
                // A list of events has no times to count from.
                advice.owes.iter_mut().chain(&mut advice.claims).for_each(|each| each.due = None);
                let advised = Advised { advice, assumed };
                return output
                    .result(&advised, || text(&advised.advice, &advised.assumed))
                    .map(|()| Verdict::Fine);
            }
            (None, _) => Picture::ranking(&graph, &enactment),
        };
        let drawn = match self.format {
            Format::Dot => picture.to_dot(),
            Format::Mermaid => picture.to_mermaid(),
        };
        output.result(&json!({ "picture": drawn }), || drawn.clone())?;
        Ok(Verdict::Fine)
    }
}

pub fn text(advice: &Advice, assumed: &[String]) -> String {
    let mut text = String::new();
    let mut row =
        |label: &str, value: String| push_line!(text, "{FAINT}{label:12}{FAINT:#}{value}");
    row("facts", listed(&advice.facts));
    if !assumed.is_empty() {
        row("assumed", joined(assumed, "; "));
    }
    let created = advice.commitments.iter().filter(|(_, state)| **state != CommitmentState::Null);
    row("commitments", listed(created.map(|(name, state)| format!("{name} is {state}"))));
    for (label, obligations) in [("owes", &advice.owes), ("can claim", &advice.claims)] {
        obligations.iter().for_each(|each| row(label, listed([format!("{}: {each}", each.name)])));
    }
    for (outcome, remainder) in &advice.residuals {
        row("live", listed([format!("{outcome}: {remainder}")]));
    }
    text.push('\n');
    let width = advice.children.iter().map(|child| child.name.chars().count()).max().unwrap_or(0);
    for child in &advice.children {
        let (mark, style) = if child.best { ("best", GOOD) } else { ("", anstyle::Style::new()) };
        let mut notes: Vec<_> = child.sender.iter().map(|sender| format!("by {sender}")).collect();
        if !advice.live.is_empty() {
            let verb = if child.name == "end" { "earns" } else { "keeps" };
            notes.push(format!("{verb} {}", listed(&child.live)));
        }
        let beaten: Vec<_> =
            advice.edges.iter().filter(|(better, _)| *better == child.name).collect();
        if !beaten.is_empty() {
            notes.push(format!("preferred to {}", listed(beaten.iter().map(|(_, worse)| worse))));
        }
        let line = format!("{style}{mark:6}{:width$}{style:#}  {}", child.name, notes.join("; "));
        push_line!(text, "{}", line.trim_end());
    }
    let own =
        advice.children.iter().filter(|it| it.best && it.sender.as_ref() == Some(&advice.role));
    let own = joined(own.map(|child| &child.name), " or ");
    let meaning = match advice.choice {
        Choice::Wait => "none of the best is its to send".to_owned(),
        Choice::Clear => format!("send {own}"),
        Choice::UnclearLocal => format!("its policy picks {own}"),
        Choice::UnclearNonlocal => format!("send {own}, or wait"),
    };
    text + &format!("\n{STRONG}{}: {}{STRONG:#} ({meaning})\n", advice.role, advice.choice)
}
