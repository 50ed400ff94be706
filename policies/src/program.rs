//! Any program as a policy, over JSON Lines on its standard input and output.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;

use async_trait::async_trait;
use handsel_engine::Unknown;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};

use crate::{Admission, Answer, Policy, PolicyError, Situation};

const REPLY_BYTES: u64 = 1 << 20;
const QUEUED_REQUESTS: usize = 64;

#[derive(Serialize)]
struct Request<'a> {
    id: u64,
    #[serde(flatten)]
    situation: &'a Situation<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    #[serde(default)]
    admit: Vec<Admitted>,
    wait: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Admitted {
    /// An index or a name.
    candidate: Json,
    #[serde(default)]
    values: Map<String, Json>,
}

#[derive(Default)]
struct Exchange {
    last_id: u64,
    awaited: FxHashMap<u64, oneshot::Sender<Result<Json, String>>>,
    /// Why no more replies will come.
    closed: Option<String>,
}

impl Exchange {
    fn fail_awaited(&mut self, cause: &str) {
        // A caller that has timed out no longer listens.
        self.awaited.drain().for_each(|(_, caller)| drop(caller.send(Err(cause.to_owned()))));
    }
}

/// A child process that is sent a line for each decision, and replies with one.
///
/// Replies carry their request's `id`, and may come in any order. The process is killed when
/// this is dropped.
pub struct Program {
    requests: mpsc::Sender<Vec<u8>>,
    exchange: Arc<Mutex<Exchange>>,
    _child: Child,
}

impl Program {
    /// Starts `command`. This needs a tokio runtime with its I/O driver.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = tokio::process::Command::from(command);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (requests, queued) = mpsc::channel(QUEUED_REQUESTS);
        let exchange = Arc::<Mutex<Exchange>>::default();
        tokio::spawn(write_requests(queued, input));
        tokio::spawn(read_replies(output, exchange.clone()));
        Ok(Self { requests, exchange, _child: child })
    }
}

/// A task of its own, so that a caller's timeout never leaves half a line in the pipe.
async fn write_requests(
    mut queued: mpsc::Receiver<Vec<u8>>,
    mut input: ChildStdin,
) -> io::Result<()> {
    while let Some(line) = queued.recv().await {
        input.write_all(&line).await?;
    }
    Ok(())
}

async fn read_replies(output: ChildStdout, exchange: Arc<Mutex<Exchange>>) {
    let (mut output, mut line) = (BufReader::new(output), String::new());
    let cause = loop {
        line.clear();
        match (&mut output).take(REPLY_BYTES).read_line(&mut line).await {
            Ok(0) => break "the program has exited".to_owned(),
            Ok(length) if length as u64 == REPLY_BYTES => {
                break format!("the program wrote a line of over {REPLY_BYTES} bytes");
            }
            Ok(_) if line.trim().is_empty() => {}
            Ok(_) => deliver(line.trim(), &mut exchange.lock()),
            Err(error) => break format!("the program's output cannot be read: {error}"),
        }
    };
    let mut exchange = exchange.lock();
    exchange.fail_awaited(&cause);
    exchange.closed = Some(cause);
}

fn deliver(line: &str, exchange: &mut Exchange) {
    let parsed = serde_json::from_str::<Map<_, _>>(line).ok();
    match parsed.and_then(|mut reply| Some((reply.remove("id")?.as_u64()?, reply))) {
        Some((id, reply)) => {
            drop(exchange.awaited.remove(&id).map(|caller| caller.send(Ok(reply.into()))))
        }
        None => {
            let start: String = line.chars().take(80).collect();
            exchange.fail_awaited(&format!(
                "the program wrote {start:?}, not a JSON object with the request's `id`"
            ));
        }
    }
}

/// Forgets a request when its caller gives up, so that a silent program leaks nothing.
struct Awaiting<'a>(&'a Mutex<Exchange>, u64);

impl Drop for Awaiting<'_> {
    fn drop(&mut self) {
        self.0.lock().awaited.remove(&self.1);
    }
}

#[async_trait]
impl Policy for Program {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        let (caller, reply) = oneshot::channel();
        let awaiting = {
            let mut exchange = self.exchange.lock();
            if let Some(cause) = &exchange.closed {
                return Err(PolicyError::failed(cause.as_str()));
            }
            let id = exchange.last_id + 1;
            exchange.last_id = id;
            exchange.awaited.insert(id, caller);
            Awaiting(&self.exchange, id)
        };
        let mut line = serde_json::to_vec(&Request { id: awaiting.1, situation })
            .map_err(PolicyError::failed)?;
        line.push(b'\n');
        self.requests
            .send(line)
            .await
            .map_err(|_| PolicyError::failed("the program has closed its input"))?;
        let reply = reply.await.map_err(PolicyError::failed)?.map_err(PolicyError::failed)?;
        interpret(reply, situation)
            .map_err(|why| PolicyError::failed(format!("the program's reply is wrong: {why}")))
    }
}

fn interpret(reply: Json, situation: &Situation<'_>) -> Result<Answer, Box<dyn std::error::Error>> {
    let Reply { admit, wait, reason } = serde_json::from_value(reply)?;
    let admitted = admit.into_iter().map(|Admitted { candidate, values }| {
        let by_index = candidate.as_u64().and_then(|index| situation.candidate(index as usize));
        let name = candidate.as_str().map_or_else(|| candidate.to_string(), str::to_owned);
        let unknown =
            || Unknown::new("candidate", &name, situation.candidates().map(|each| each.name()));
        let candidate = by_index.or_else(|| situation.named(&name)).ok_or_else(unknown)?;
        let values = values.into_iter().map(|(name, value)| (name.into(), value.into()));
        Ok(Admission { values: values.collect(), ..candidate.admit() })
    });
    Ok(Answer {
        admitted: admitted.collect::<Result<_, Unknown>>()?,
        retry_after: wait.map(|wait| wait.parse()).transpose()?,
        reason: reason.map(Into::into),
    })
}
