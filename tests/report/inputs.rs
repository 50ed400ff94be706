//! Journals and sweeps whose right numbers are known.

use std::path::Path;

use handsel::{Clock, Duration, Host, Protocol, Start, Time, json};

pub const HOSTILE: &str = "=1</script><img src=x onerror=alert(1)><!--\"'&";

const JOB: &str = "protocol Job {
  roles client, worker
  commitment work: worker -> client if order within 5d then done within 2d
  commitment tidy: worker -> client if mess then sweep
  message offer(note: text): worker -> client repeat { create work; create tidy; clear order; clear done }
  message order: client -> worker
  message done: worker -> client
  message quit: worker -> client repeat { cancel work }
  message mess: client -> worker
  message sweep: worker -> client
  final done
}";

/// Adds to `j.db` an enactment for each worker and script. A script has messages, durations to let
/// pass, and `end`. The note of each offer is the worker's name.
pub fn jobs(folder: &Path, deadline: &str, scripts: &[(&str, &str)]) {
    let protocol: Protocol = JOB.replace("2d", deadline).parse().unwrap();
    let play = async {
        let host = Host::builder(protocol).outside("client").outside("worker");
        let host = host.clock(Clock::manual(Time::EPOCH)).journal(folder.join("j.db"));
        let host = host.build().unwrap();
        for (worker, script) in scripts {
            let job = host.start_with(Start::new().player("worker", worker)).await.unwrap();
            for word in script.split_whitespace() {
                let role = if ["order", "mess"].contains(&word) { "client" } else { "worker" };
                let fields = if word == "offer" { json!({ "note": worker }) } else { json!({}) };
                match word.parse::<Duration>() {
                    Ok(pause) => host.advance(pause).await.map(drop),
                    _ if word == "end" => job.end().await.map(drop),
                    _ => job.role(role).unwrap().send(word, fields).await.map(drop),
                }
                .unwrap();
            }
        }
        host.shutdown().await;
    };
    tokio::runtime::Runtime::new().unwrap().block_on(play);
}

/// The lines of a sweep's table over 3 × 2 × 2 points. At each, the three runs give `score` the
/// values m - 1, m and m + 1, where m is 100 × the place of `drop` + 10 × that of `policy` + that
/// of `retry`. The second policy and the second measure are both called `name`.
pub fn sweep(name: &str) -> Vec<String> {
    let name = format!("\"'{}\"", name.replace('"', "\"\""));
    let header = format!(
        "row,replication,seed,drop,policy,retry,status,score,{name},enactments,messages,digest,why,sweep"
    );
    let rows = (0..36_usize).map(|at| {
        let (drop, policy, retry, run) = (at / 12, at / 6 % 2, at / 3 % 2, at % 3);
        let score = (100 * drop + 10 * policy + retry + run) as i64 - 1;
        let point = [["0", "0.1", "0.5"][drop], ["calm", &name][policy], ["10m", "1d12h"][retry]];
        let (row, replication, point) = (at + 1, run + 1, point.join(","));
        let (status, why) = if at == 4 { ("unmet", name.as_str()) } else { ("ok", "") };
        format!("{row},{replication},7,{point},{status},{score},{drop},50,{at},00,{why},36_rows_00000000000000aa")
    });
    [header].into_iter().chain(rows).map(|line| line + "\n").collect()
}
