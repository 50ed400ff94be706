//! Sweeps: rows, threads, shards and resuming.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use handsel::policies::Usual;
use handsel::sweep::{Estimates, Status, Sweep, SweepRow, SweepTable, Sweeping, merge};
use handsel::{Answer, Policies, Progress, Scenario, Simulating, Situation};

use crate::rig::{chain, scenario};

fn study() -> Scenario {
    scenario(
        "file = 'tests/cases/exchange.hsl'\nprotocol = 'Timed'\nenactments = 4\npolicies.all = 'random'
         measures.hours = { mean = 'duration', unit = '1h' }
         sweep = { replications = 20, grid.think = ['1h', '0..3d'], grid.'network.drop' = '0..0.2:0.1' }",
    )
}

fn sweep(scenario: &Scenario, settings: &[(&str, &str)]) -> Sweep {
    let settings: Vec<_> =
        settings.iter().map(|(key, it)| (key.to_string(), it.to_string())).collect();
    Sweep::new(scenario, &settings, &Policies::new()).unwrap()
}

fn table(sweep: &Sweep, path: &Path, how: Sweeping<'_>) -> String {
    sweep.run(&Sweeping { table: Some(path), ..how }).unwrap();
    fs::read_to_string(path).unwrap()
}

fn rows(path: &Path) -> Vec<SweepRow> {
    SweepTable::open(path).unwrap().collect::<Result<_, _>>().unwrap()
}

#[test]
fn row_57_is_the_same_alone_and_on_1_or_16_threads_and_no_seed_is_shared() {
    let (folder, sweep) = (tempfile::tempdir().unwrap(), sweep(&study(), &[]));
    let [one, many] = [1, 16].map(|threads| {
        table(
            &sweep,
            &folder.path().join(threads.to_string()),
            Sweeping { threads, ..Default::default() },
        )
    });
    assert_eq!(one, many);
    let rows = rows(&folder.path().join("16"));
    assert_eq!(rows.iter().map(|row| row.seed).collect::<BTreeSet<_>>().len(), 120);
    assert_eq!(rows.iter().map(|row| &row.digest).collect::<BTreeSet<_>>().len(), 120);
    let (row, (model, seed)) = (&rows[56], sweep.row(57).unwrap());
    assert_eq!(
        (row.row, row.replication, &row.values[..]),
        (57, 17, &["1h".into(), "0.2".into()][..])
    );
    let alone = model.simulate(seed, &Simulating::default()).unwrap();
    assert_eq!(
        (alone.summary.digest.to_string(), alone.figure("hours")),
        (row.digest.clone(), row.figures[0])
    );
}

#[test]
fn estimates_are_those_of_the_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    let estimates =
        sweep(&study(), &[]).run(&Sweeping { table: Some(&path), ..Default::default() });
    let estimates = estimates.unwrap();
    assert_eq!(Estimates::read(&[&path]).unwrap(), estimates);
    let hours: Vec<f64> =
        rows(&path)[100..].iter().map(|row| row.figures[0].unwrap().try_into().unwrap()).collect();
    let mean = hours.iter().sum::<f64>() / 20.0;
    let variance = hours.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 19.0;
    let estimate = estimates.points().last().unwrap().figures[0];
    crate::rig::assert_near(estimate.mean().unwrap(), mean, 1e-9);
    // The tables give 2.093 for 19 degrees of freedom.
    crate::rig::assert_near(estimate.margin().unwrap() / (variance / 20.0).sqrt(), 2.093, 1e-3);
}

#[test]
fn merged_shards_are_the_unsplit_sweep() {
    let (folder, sweep) = (tempfile::tempdir().unwrap(), sweep(&study(), &[]));
    let whole = table(&sweep, &folder.path().join("whole"), Sweeping::default());
    let shards = ["3/7", "0/7", "1/7", "2/7", "6/7", "5/7", "4/7"].map(|shard| {
        let path = folder.path().join(shard.replace('/', "of"));
        table(
            &sweep,
            &path,
            Sweeping { shard: shard.parse().unwrap(), threads: 2, ..Default::default() },
        );
        path
    });
    let merged = |shards: &[_]| {
        let mut out = Vec::new();
        merge(shards, &mut out, "merged".as_ref())
            .map(|_| String::from_utf8(out).unwrap())
            .map_err(|it| it.to_string())
    };
    fs::write(&shards[1], fs::read_to_string(&shards[1]).unwrap().replace('\n', "\r")).unwrap();
    assert_eq!(merged(&shards), Ok(whole));
    assert!(merged(&shards[1..]).unwrap_err().starts_with("row 3 is in no shard, and 17 in all"));
    assert!(
        merged(&[&shards[..], &shards[..1]].concat())
            .unwrap_err()
            .ends_with("line 2: row 3 comes twice")
    );
}

#[test]
fn a_sweep_of_100000_runs_stops_halfway_and_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, halves) = (folder.path().join("whole"), folder.path().join("halves"));
    let study =
        scenario("file = 'purchase-standoff'\npolicies.all = 'halting'\nsweep.replications = 1e5");
    let progress = Arc::new(Progress::default());
    let watched = progress.clone();
    let policies = Policies::new().with("halting", move |_| {
        if watched.done() >= 50_000 {
            watched.stop();
        }
        Ok(|_: &Situation<'_>| Answer::noop())
    });
    let sweep = Sweep::new(&study, &[], &policies).unwrap();
    let how = || Sweeping { threads: 2, resumes: true, ..Sweeping::default() };
    let half = table(&sweep, &halves, Sweeping { progress: Some(&progress), ..how() });
    assert!((50_000..55_000).contains(&half.lines().count()));
    let resumed = sweep.run(&Sweeping { table: Some(&halves), ..how() }).unwrap();
    // All that it holds in memory is one point's running sums.
    assert_eq!((resumed.runs(), resumed.points().len()), (100_000, 1));
    let text = fs::read_to_string(&halves).unwrap();
    assert!(
        text.lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap().parse::<u64>().unwrap())
            .eq(1..=100_000)
    );
    let sample = table(&sweep, &whole, Sweeping { shard: "1/20".parse().unwrap(), ..how() });
    assert!(text.lines().skip(1).step_by(20).eq(sample.lines().skip(1)));
}

#[test]
fn a_table_cut_at_any_byte_resumes_to_the_same_one() {
    let folder = tempfile::tempdir().unwrap();
    let sweep =
        sweep(&study(), &[("sweep.replications", "1"), ("think", "1h"), ("enactments", "1")]);
    let (path, resumed) =
        (folder.path().join("rows.csv"), || Sweeping { resumes: true, ..Default::default() });
    let whole = table(&sweep, &path, resumed());
    let last_line = whole.trim_end().rfind('\n').unwrap();
    for length in (0..last_line).step_by(37).chain(last_line..=whole.len()) {
        fs::write(&path, &whole[..length]).unwrap();
        assert_eq!(table(&sweep, &path, resumed()), whole, "cut at {length}");
    }
}

#[test]
fn another_sweeps_table_is_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    let before = table(&sweep(&study(), &[]), &path, Sweeping::default());
    for (settings, resumes, shard, expected) in [
        (&[][..], false, "1/1", "exists"),
        (&[("enactments", "5")], true, "1/1", "line 2: it is of another sweep"),
        (&[("seed", "1")], true, "1/1", "line 2: it is of another sweep"),
        (&[("max_moves", "5,6")], true, "1/1", "its header is not this sweep's"),
        (&[], true, "1/2", "it is row 2, where this shard has row 3"),
    ] {
        let how = Sweeping {
            table: Some(&path),
            resumes,
            shard: shard.parse().unwrap(),
            ..Default::default()
        };
        let error = sweep(&study(), settings).run(&how).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), before);
    }
}

#[test]
fn a_failed_run_costs_one_row() {
    let policies = Policies::new()
        .with("fine", |_| Ok(Usual))
        .with("unmade", |_| Err::<Usual, _>("no\nlicence".into()))
        .with("panics", |_| Ok(|_: &Situation<'_>| -> Answer { panic!("out of range") }))
        .with("dies", |_| -> Result<Usual, _> { panic!("at once") });
    let study = chain(
        "expect = 'complete == 1'
         sweep.grid.'policies.buyer' = ['unmade', 'fine', 'panics', 'dies', 'scripted:open', 'fine']",
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    table(&Sweep::new(&study, &[], &policies).unwrap(), &path, Sweeping::default());
    let (rows, (ok, failed)) = (rows(&path), (Status::Ok, Status::Failed));
    let statuses: Vec<_> = rows.iter().map(|row| row.status).collect();
    assert_eq!(statuses, [failed, ok, failed, failed, Status::Unmet, ok]);
    assert!(rows[0].why.ends_with("no licence") && rows[2].why.contains("out of range"));
    assert_eq!((&*rows[4].why, rows[0].figures[0]), ("complete == 1 (complete is 0)", None));
}

#[test]
fn a_formula_among_the_values_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let (path, values) = (folder.path().join("rows.csv"), ["=1+1", "@SUM(A1)", "-2", "+x", "'q"]);
    let list = handsel::json!(values).to_string();
    let text = table(
        &sweep(&scenario("file = 'order'"), &[("Shopper.wanted", &list)]),
        &path,
        Sweeping::default(),
    );
    let cells: Vec<_> = text.lines().skip(1).map(|line| line.split(',').nth(3).unwrap()).collect();
    assert_eq!(cells[..4], ["'=1+1", "'@SUM(A1)", "-2", "'+x"]);
    assert_eq!(rows(&path).iter().map(|row| &*row.values[0]).collect::<Vec<_>>(), values);
}
