use handsel::Protocol;
use handsel::audit::{Audit, Case, Options, Totals};

pub const ORDER: &str = include_str!("../cases/order.hsl");
pub const ORDERS: &str = include_str!("../cases/order.csv");

pub fn in_zone(zone: &str) -> Options {
    Options { zone: Some(zone.parse().unwrap()), ..Options::default() }
}

pub fn try_audit(
    protocol: &str,
    log: impl AsRef<[u8]>,
    options: &Options,
) -> Result<(Totals, Vec<Case>), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    let audit = Audit::of(protocol.parse::<Protocol>().unwrap(), &file, options)
        .map_err(|why| why.to_string())?;
    let totals = audit.totals().map_err(|why| why.to_string())?;
    let rows = &totals.rows;
    let accounted = rows.messages
        + rows.ignored
        + rows.lifecycle
        + rows.marks
        + rows.later
        + rows.blank
        + rows.rejected;
    assert_eq!(rows.read, accounted);
    Ok((totals, audit.cases().map(Result::unwrap).collect()))
}

#[track_caller]
pub fn audit(protocol: &str, log: impl AsRef<[u8]>, options: &Options) -> (Totals, Vec<Case>) {
    try_audit(protocol, log, options).unwrap()
}

#[track_caller]
pub fn refuses(protocol: &str, log: impl AsRef<[u8]>, options: &Options, cause: &str) {
    let error = try_audit(protocol, log, options).map(drop).unwrap_err();
    assert!(error.contains(cause), "no {cause:?} in {error}");
}

/// Without the rows' numbers, which follow the file.
pub fn unnumbered(mut cases: Vec<Case>) -> Vec<Case> {
    for case in &mut cases {
        case.hangs_on.fill(0);
        case.deviations.iter_mut().for_each(|deviation| deviation.row = 0);
        case.commitments.iter_mut().for_each(|verdict| verdict.rows.fill(0));
    }
    cases
}

#[track_caller]
pub fn is_as_clean(log: impl AsRef<[u8]>, options: &Options) {
    let clean = audit(ORDER, ORDERS, &Options::default()).1;
    assert_eq!(unnumbered(audit(ORDER, log, options).1), unnumbered(clean));
}

/// The clean log's cells, the header first.
pub fn cells() -> Vec<Vec<String>> {
    let utc = ORDERS.replace("13:00:00+01:00", "12:00:00Z");
    utc.lines().map(|line| line.split(',').map(String::from).collect()).collect()
}

pub fn joined(cells: &[Vec<String>], separator: &str) -> String {
    cells.iter().map(|row| row.join(separator) + "\n").collect()
}
