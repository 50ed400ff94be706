//! Policies as they are named on the command line.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use handsel::engine::Unknown;
use handsel::policies::{Eager, Person, Program, Random, Scripted, Usual};
use handsel::{Duration, Policy, PolicyExt, Protocol};

pub const HELP: &str = "\
Policies:
  default            only the best moves; an agent with rules follows them all
  eager              every candidate, in order
  patient[:1h]       on an unclear nonlocal choice, let the others go first for this long
  priority:A,B       break ties in favour of these messages
  random[:SEED]      any candidate, or a wait
  scripted:A,B       these messages, in this order
  defecting[:0.5]    keep no promise, in this share of enactments
  person             ask at the terminal
  program:COMMAND    ask a program, in JSON Lines";

const NAMES: [&str; 9] = [
    "default",
    "eager",
    "patient",
    "priority",
    "random",
    "scripted",
    "defecting",
    "person",
    "program",
];

#[derive(Clone)]
pub enum Named {
    Default,
    Eager,
    Patient(Duration),
    Priority(Vec<String>),
    Random(u64),
    Scripted(Vec<String>),
    Defecting(f64),
    Person,
    Program(Vec<String>),
}

impl FromStr for Named {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (name, argument) =
            text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest)));
        let names = |list: &str| list.split(',').map(|name| name.trim().to_owned()).collect();
        Ok(match (name.to_lowercase().as_str(), argument) {
            ("default", None) => Self::Default,
            ("eager", None) => Self::Eager,
            ("person", None) => Self::Person,
            ("patient", wait) => Self::Patient(wait.map_or(Ok(Duration::hours(1)), str::parse)?),
            ("random", None) => Self::Random(0),
            ("random", Some(seed)) => {
                Self::Random(seed.parse().ok().context("a seed is a whole number")?)
            }
            ("defecting", share) => {
                let share = share.map_or(Some(1.0), |share| share.parse().ok());
                Self::Defecting(
                    share
                        .filter(|it| (0.0..=1.0).contains(it))
                        .context("a share lies between 0 and 1")?,
                )
            }
            ("priority", Some(list)) => Self::Priority(names(list)),
            ("scripted", Some(list)) => Self::Scripted(names(list)),
            ("program", Some(command)) => {
                let words = shlex::split(command).context("the command has an unclosed quote")?;
                ensure!(!words.is_empty(), "write `program:COMMAND`");
                Self::Program(words)
            }
            ("priority" | "scripted", None) => bail!("write `{name}:MESSAGE,MESSAGE`"),
            ("program", None) => bail!("write `program:COMMAND`"),
            ("default" | "eager" | "person", Some(_)) => bail!("`{name}` takes nothing after it"),
            _ => return Err(Unknown::new("policy", name, NAMES).into()),
        })
    }
}

/// Makes policies for one protocol. Everyone who asks a person shares the one terminal.
pub struct Maker<'a> {
    protocol: &'a Protocol,
    person: Option<Arc<dyn Policy>>,
}

impl<'a> Maker<'a> {
    pub fn new(protocol: &'a Protocol) -> Self {
        Self { protocol, person: None }
    }

    pub fn make(&mut self, named: &Named) -> anyhow::Result<Arc<dyn Policy>> {
        Ok(match named {
            Named::Default => Arc::new(Usual),
            Named::Eager => Arc::new(Eager),
            Named::Patient(wait) => Arc::new(Usual.patient(*wait)),
            Named::Priority(names) => Arc::new(Usual.priority(self.candidates(names)?)),
            Named::Random(seed) => Arc::new(Random { seed: *seed }),
            Named::Scripted(names) => Arc::new(Scripted::new(self.candidates(names)?)),
            Named::Defecting(share) => Arc::new(Usual.defecting(*share)),
            Named::Person => {
                self.person.get_or_insert_with(|| Arc::new(Person::at_terminal())).clone()
            }
            Named::Program(words) => {
                let mut command = std::process::Command::new(&words[0]);
                command.args(&words[1..]);
                Arc::new(
                    Program::spawn(command)
                        .with_context(|| format!("cannot start `{}`", words[0]))?,
                )
            }
        })
    }

    /// The names, each of which must be a message or a rule's question.
    fn candidates<'n>(&self, names: &'n [String]) -> Result<Vec<&'n str>, Unknown> {
        let rules = self.protocol.scripts().iter().flat_map(|script| &script.rules);
        let questions = rules.filter_map(|rule| Some(rule.question.as_ref()?.name.as_str()));
        let known =
            self.protocol.messages().iter().map(|message| message.name.as_str()).chain(questions);
        let checked = names.iter().map(|name| match known.clone().any(|each| each == name) {
            true => Ok(name.as_str()),
            false => Err(Unknown::new("message", name, known.clone())),
        });
        checked.collect()
    }
}

/// A policy, and the role or agent that it is for; or for all.
#[derive(Clone)]
pub struct Assigned {
    pub to: Option<String>,
    pub policy: Named,
}

impl FromStr for Assigned {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(match text.split_once('=').filter(|(to, _)| !to.contains(':')) {
            Some((to, policy)) => Self { to: Some(to.to_owned()), policy: policy.parse()? },
            None => Self { to: None, policy: text.parse()? },
        })
    }
}
