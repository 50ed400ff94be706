use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use handsel_agents::journal::{JournalError, Moment, Reader, Replayed, Selection};
use handsel_agents::{Builder, Clock, Happening, Host, Player, Record};
use handsel_engine::{Protocol, Time};
use parking_lot::Mutex;
use tempfile::TempDir;

pub const START: Time = Time::from_micros(1_800_000_000_000_000);

pub const ORDER: &str = "protocol Order {
  roles buyer, seller
  define paid = sum(pay.amount) >= quote.price
  commitment deliver: seller -> buyer if paid within 2d then ship within 3d
  commitment amends: seller -> buyer if violated(deliver) then refund within 14d
  message ask(item: text): buyer -> seller
  message quote(price: money): seller -> buyer { requires ask; create deliver; create amends }
  message pay(amount: money): buyer -> seller repeat { requires conditional(deliver) and pay.amount > 0 }
  message ship(tracking: text): seller -> buyer { requires paid }
  message refund: seller -> buyer { requires pay and not ship }
  final ship or refund
}
";

pub const RALLY: &str = "protocol Rally {
  roles left, right
  message ping(n: int): left -> right repeat
  message pong(n: int): right -> left repeat
}
";

/// On a manual clock, with a fixed seed.
pub fn in_memory(text: &str) -> Builder {
    Host::builder(text.parse::<Protocol>().unwrap()).clock(Clock::manual(START)).seed(1)
}

/// The same, with a journal of its own.
pub fn journaled(text: &str) -> Builder {
    in_memory(text).journal(scratch("journal.db"))
}

/// A path in a new folder, which is removed when the test's thread ends.
pub fn scratch(name: &str) -> PathBuf {
    thread_local!(static FOLDERS: RefCell<Vec<TempDir>> = RefCell::default());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    FOLDERS.with_borrow_mut(|folders| folders.push(folder));
    path
}

pub fn replay(path: &Path) -> Result<Replayed, JournalError> {
    Reader::open(path)?.replay(&Selection::default(), |_| Ok(()))
}

pub fn stored(path: &Path) -> Log {
    let log = Log::default();
    let keep = |moment: &Moment<'_>| moment.record().map(|record| log.0.lock().extend(record));
    Reader::open(path).unwrap().walk(&Selection::default(), keep).unwrap();
    log
}

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<Record>>>);

impl Log {
    pub fn observer(&self) -> impl Fn(&Record) + Send + Sync + 'static {
        let log = self.clone();
        move |record| log.0.lock().push(record.clone())
    }

    pub fn records(&self) -> Vec<Record> {
        self.0.lock().clone()
    }

    /// The messages and timeouts, with their fields, as `pay{"amount":"5"}`.
    pub fn moves(&self) -> Vec<String> {
        let moves = self.records().into_iter().filter_map(|record| match record.happening {
            Happening::Sent(sent) if sent.fields.is_empty() => Some(sent.message.to_string()),
            Happening::Sent(sent) => {
                Some(format!("{}{}", sent.message, serde_json::Value::from(sent.fields)))
            }
            Happening::TimedOut { timeout, .. } => Some(timeout.to_string()),
            _ => None,
        });
        moves.collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.moves().iter().map(|each| each.split('{').next().unwrap().to_owned()).collect()
    }
}

pub async fn why(player: &Player) -> Vec<String> {
    player.why().await.unwrap().iter().map(ToString::to_string).collect()
}
