//! Policies by name: the built-in ones, and those that a program registers.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use handsel_engine::{Duration, Protocol, Unknown};
use handsel_policies::{
    Eager, Indifferent, Person, Policy, PolicyExt, Program, Random, Scripted, Usual,
};
use indexmap::IndexMap;
use toml::Value;

use super::quantities::{Share, text_of};

/// The built-in policies, for a command's help.
pub const POLICY_HELP: &str = "\
Policies:
  default          only the best moves; an agent with rules follows them all
  eager            every candidate, in order
  patient[:1h]     on an unclear nonlocal choice, let the others go first for this long
  priority:A,B     break ties in favour of these messages
  random[:SEED]    any candidate, or a wait
  indifferent[:0]  any one of the best; in this share of decisions, as `random`
  scripted:A,B     these messages, in this order
  defecting[:1]    keep no promise, in this share of enactments
  person           ask at the terminal
  program:COMMAND  ask a program, in JSON Lines";

const BUILT_IN: [&str; 10] = [
    "default",
    "eager",
    "patient",
    "priority",
    "random",
    "indifferent",
    "scripted",
    "defecting",
    "person",
    "program",
];

pub type PolicyFault = Box<dyn Error + Send + Sync>;

type Maker = Arc<dyn Fn(Option<&str>) -> Result<Arc<dyn Policy>, PolicyFault> + Send + Sync>;

/// The policies that scenarios can name, besides the built-in ones.
#[derive(Clone, Default)]
pub struct Policies {
    makers: IndexMap<String, Maker>,
    /// Everyone who asks a person shares the one terminal.
    person: Arc<OnceLock<Arc<dyn Policy>>>,
}

/// A policy that has been checked, and can be made afresh for each run.
#[derive(Clone)]
pub(super) enum Recipe {
    /// What an agent does when it is given none.
    Usual,
    /// It remembers nothing, so all runs can share it.
    Forgetful(Arc<dyn Policy>),
    Person(Arc<dyn Policy>),
    Program(Vec<String>),
    Registered(Maker, Option<String>),
}

impl Policies {
    pub fn new() -> Self {
        Self::default()
    }

    /// `make` is called in each run, once for each population or kind that names the policy. It is
    /// given what follows the colon in `name:argument`.
    #[must_use]
    pub fn with<P: Policy>(
        mut self,
        name: &str,
        make: impl Fn(Option<&str>) -> Result<P, PolicyFault> + Send + Sync + 'static,
    ) -> Self {
        let maker: Maker = Arc::new(move |argument| Ok(Arc::new(make(argument)?)));
        self.makers.insert(name.to_lowercase(), maker);
        self
    }

    /// `written` is `"name"`, `"name:argument"` or `{ name = argument }`.
    pub(super) fn recipe(
        &self,
        written: &Value,
        protocol: &Protocol,
    ) -> Result<Recipe, PolicyFault> {
        let text = match written.as_table().filter(|table| table.len() == 1) {
            Some(table) => {
                table.iter().map(|(name, it)| format!("{name}:{}", text_of(it))).collect()
            }
            None => written
                .as_str()
                .ok_or("write a policy as \"name\" or \"name:argument\"")?
                .to_owned(),
        };
        let (name, argument) =
            text.split_once(':').map_or((&*text, None), |(name, rest)| (name, Some(rest)));
        let name = name.trim().to_lowercase();
        if let Some(maker) = self.makers.get(&name) {
            return Ok(Recipe::Registered(maker.clone(), argument.map(str::to_owned)));
        }
        let share =
            |usual| argument.map_or(Ok(Share(usual)), |text| Share::try_from(Value::from(text)));
        Ok(Recipe::Forgetful(match (name.as_str(), argument) {
            ("default", None) => return Ok(Recipe::Usual),
            ("eager", None) => Arc::new(Eager),
            ("patient", wait) => {
                Arc::new(Usual.patient(wait.map_or(Ok(Duration::hours(1)), str::parse)?))
            }
            ("random", seed) => {
                let seed =
                    seed.map_or(Ok(0), str::parse).map_err(|_| "a seed is a whole number")?;
                Arc::new(Random { seed })
            }
            ("indifferent", _) => Arc::new(Indifferent { slips: share(0.0)?.0 }),
            ("defecting", _) => Arc::new(Usual.defecting(share(1.0)?.0)),
            ("priority", Some(list)) => Arc::new(Usual.priority(candidates(list, protocol)?)),
            ("scripted", Some(list)) => Arc::new(Scripted::new(candidates(list, protocol)?)),
            ("person", None) => {
                let person = self.person.get_or_init(|| Arc::new(Person::at_terminal()));
                return Ok(Recipe::Person(person.clone()));
            }
            ("program", command) => {
                let words = shlex::split(command.unwrap_or_default());
                let words = words.ok_or("the command has an unclosed quote")?;
                let words = Some(words).filter(|words| !words.is_empty());
                return Ok(Recipe::Program(words.ok_or("write `program:COMMAND`")?));
            }
            ("priority" | "scripted", None) => Err(format!("write `{name}:MESSAGE,MESSAGE`"))?,
            ("default" | "eager" | "person", Some(_)) => {
                Err(format!("`{name}` takes nothing after it"))?
            }
            _ => {
                let known = BUILT_IN.into_iter().chain(self.makers.keys().map(String::as_str));
                Err(Unknown::new("policy", &name, known))?
            }
        }))
    }
}

impl Recipe {
    /// A program is started on the present runtime.
    pub fn make(&self) -> Result<Arc<dyn Policy>, PolicyFault> {
        Ok(match self {
            Self::Usual => Arc::new(Usual),
            Self::Forgetful(policy) | Self::Person(policy) => policy.clone(),
            Self::Registered(make, argument) => make(argument.as_deref())?,
            Self::Program(words) => {
                let mut command = std::process::Command::new(&words[0]);
                command.args(&words[1..]);
                let program = Program::spawn(command);
                Arc::new(program.map_err(|why| format!("cannot start `{}`: {why}", words[0]))?)
            }
        })
    }

    pub fn is_forgetful(&self) -> bool {
        matches!(self, Self::Usual | Self::Forgetful(_))
    }
}

/// The names in a list, each of which must be a message or a rule's question.
fn candidates<'a>(list: &'a str, protocol: &Protocol) -> Result<Vec<&'a str>, Unknown> {
    let rules = protocol.scripts().iter().flat_map(|script| &script.rules);
    let questions = rules.filter_map(|rule| Some(rule.question.as_ref()?.name.as_str()));
    let known = protocol.messages().iter().map(|message| message.name.as_str()).chain(questions);
    let checked = list.split(',').map(str::trim).map(|name| {
        known
            .clone()
            .any(|each| each == name)
            .then_some(name)
            .ok_or_else(|| Unknown::new("message", name, known.clone()))
    });
    checked.collect()
}
