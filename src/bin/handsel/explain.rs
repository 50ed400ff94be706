//! `handsel explain`.

use handsel::{Explanation, Loss};

use crate::narrate::Narrator;
use crate::output::{NOTABLE, Output, STRONG, Verdict, joined, listed, push_line};
use crate::recorded::{Journal, Which};

const EXAMPLES: &str = "\
Examples:
  handsel replay orders.db --enactment 7     (shows each record's number)
  handsel explain orders.db --at 42
  handsel explain orders.db --enactment 7 --role seller";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    #[command(flatten)]
    journal: Journal,
    /// The record to explain
    #[arg(long, value_name = "RECORD", conflicts_with = "enactment")]
    at: Option<u64>,
    /// Or an enactment, by number or id, to explain at its last record
    #[arg(short, long, value_name = "N", default_value = "1")]
    enactment: Which,
    /// The role to ask about [default: the one that acted]
    #[arg(short, long)]
    role: Option<String>,
}

impl Explain {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let number = match self.at {
            Some(position) => self.journal.read(|reader| reader.enactment_at(position))?,
            None => self.journal.number(self.enactment)?,
        };
        let explanation = self
            .journal
            .read(|reader| handsel::explain(reader, number, self.at, self.role.as_deref()))?;
        output.result(&explanation, || text(&explanation))?;
        Ok(Verdict::Fine)
    }
}

fn text(
    Explanation { protocol, position, record, advice, waiting, losses }: &Explanation,
) -> String {
    let mut text = format!(
        "{STRONG}Record {position}, of enactment {}{STRONG:#}, at {}\n",
        record.number, record.time
    );
    text += &Narrator::alone(protocol, record);
    for (role, holds) in waiting {
        push_line!(text, "     after it, {role}: {}", joined(holds, "; "));
    }
    push_line!(text, "\n{STRONG}How it stood{STRONG:#}\n{}", crate::advise::text(advice, &[]));
    for Loss { record, event, by, lost, left, instead } in losses {
        let by = if by.is_empty() { String::new() } else { format!(" by {}", listed(by)) };
        let left = if left.is_empty() {
            "no outcome was left".to_owned()
        } else {
            format!("the best left was {}", listed(left))
        };
        push_line!(
            text,
            "{NOTABLE}{} was lost{NOTABLE:#}{by} at record {record}, with {event}: {left}.",
            listed(lost)
        );
        if !instead.is_empty() {
            push_line!(text, "  {} would have kept it.", joined(instead, " or "));
        }
    }
    if losses.is_empty() {
        push_line!(text, "No better outcome was lost in this enactment.");
    }
    text
}
