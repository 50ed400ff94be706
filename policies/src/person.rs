//! A person who decides at a terminal.

use std::fmt::Write;
use std::io;

use async_trait::async_trait;
use handsel_engine::{Duration, Type, Typed, Value};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, Lines, Stderr, Stdin,
};
use tokio::sync::Mutex;

use crate::{Answer, Candidate, Policy, PolicyError, Situation};

/// Shows each situation and reads the choice, one question at a time. At the end of input it waits.
pub struct Person<R, W> {
    terminal: Mutex<Terminal<R, W>>,
}

struct Terminal<R, W> {
    input: Lines<R>,
    output: W,
}

impl Person<BufReader<Stdin>, Stderr> {
    /// Asks on standard error, which leaves standard output for results.
    pub fn at_terminal() -> Self {
        Self::new(BufReader::new(tokio::io::stdin()), tokio::io::stderr())
    }
}

impl<R: AsyncBufRead, W> Person<R, W> {
    pub fn new(input: R, output: W) -> Self {
        Self { terminal: Mutex::new(Terminal { input: input.lines(), output }) }
    }
}

#[async_trait]
impl<R, W> Policy for Person<R, W>
where
    R: AsyncBufRead + Unpin + Send + 'static,
    W: AsyncWrite + Unpin + Send + 'static,
{
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        match self.terminal.lock().await.interview(situation).await {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Answer::noop().because("input has ended"))
            }
            answer => answer.map_err(PolicyError::failed),
        }
    }
}

impl<R: AsyncBufRead + Unpin, W: AsyncWrite + Unpin> Terminal<R, W> {
    async fn interview(&mut self, situation: &Situation<'_>) -> io::Result<Answer> {
        self.output.write_all(menu(situation).as_bytes()).await?;
        let candidate = match self
            .read(&format!("{}> ", situation.role()), |line| pick(situation, line))
            .await?
        {
            Pick::Wait(duration) => return Ok(Answer { retry_after: duration, ..Answer::noop() }),
            Pick::Move(candidate) => candidate,
        };
        let mut admission = candidate.admit();
        for Typed { name, ty } in candidate.parameters() {
            let value =
                self.read(&format!("  {name} ({ty})> "), |line| typed_value(line, *ty)).await?;
            admission = admission.with(name, value);
        }
        Ok(admission.into())
    }

    /// Prompts until a line makes sense.
    async fn read<T>(
        &mut self,
        prompt: &str,
        understand: impl Fn(&str) -> Result<T, String>,
    ) -> io::Result<T> {
        loop {
            self.output.write_all(prompt.as_bytes()).await?;
            self.output.flush().await?;
            let line = self.input.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
            match understand(line.trim()) {
                Ok(understood) => return Ok(understood),
                Err(why) => self.output.write_all(format!("  {why}\n").as_bytes()).await?,
            }
        }
    }
}

enum Pick<'a> {
    Move(Candidate<'a>),
    Wait(Option<Duration>),
}

fn pick<'a>(situation: &Situation<'a>, line: &str) -> Result<Pick<'a>, String> {
    let numbered = || situation.candidates().nth(line.parse::<usize>().ok()?.checked_sub(1)?);
    let named = || {
        situation
            .named(line)
            .or_else(|| situation.candidates().find(|each| each.name().eq_ignore_ascii_case(line)))
    };
    if let Some(candidate) = numbered().or_else(named) {
        return Ok(Pick::Move(candidate));
    }
    match line.to_lowercase().strip_prefix("wait") {
        _ if line == "0" => Ok(Pick::Wait(None)),
        Some("") => Ok(Pick::Wait(None)),
        Some(duration) => duration
            .parse()
            .map(|duration| Pick::Wait(Some(duration)))
            .map_err(|why| format!("{why}")),
        None => Err("type a number or a name from the list, `wait`, or `wait 2h`".to_owned()),
    }
}

fn typed_value(line: &str, ty: Type) -> Result<Value, String> {
    match (ty, line.to_lowercase().as_str()) {
        (Type::Bool, "true" | "yes" | "y") => Ok(true.into()),
        (Type::Bool, "false" | "no" | "n") => Ok(false.into()),
        (Type::Json, _) => serde_json::from_str::<serde_json::Value>(line)
            .map(Value::from)
            .map_err(|why| why.to_string()),
        _ => Value::from(line).convert(ty).map_err(|why| why.to_string()),
    }
}

fn menu(situation: &Situation<'_>) -> String {
    let advice = situation.advice();
    let mut menu =
        format!("\nYou play {}. Best next: {}.\n", situation.role(), advice.best.join(", "));
    for (message, typed, value) in situation.fields() {
        let _ = writeln!(menu, "  {}.{} = {value}", message.name, typed.name);
    }
    for obligation in advice.owes.iter().chain(&advice.claims) {
        let due = obligation.due.map(|due| format!(", by {due}")).unwrap_or_default();
        let _ = writeln!(menu, "  {}: {obligation}{due}", obligation.name);
    }
    for (number, candidate) in (1..).zip(situation.candidates()) {
        let fields = candidate.fields().map(|(typed, value)| format!("{}: {value}", typed.name));
        let known: Vec<_> =
            candidate.arguments().iter().map(Value::to_string).chain(fields).collect();
        let known =
            if known.is_empty() { String::new() } else { format!("({})", known.join(", ")) };
        let _ = writeln!(
            menu,
            "  {number}) {}{known}{}",
            candidate.name(),
            if candidate.is_best() { "  [best]" } else { "" }
        );
    }
    menu + "  0) wait\n"
}
