use std::io::Write;
use std::ops::ControlFlow;

use handsel::audit::{Notice, Options, follow};
use handsel::{Protocol, Time};

use crate::rig::ORDER;

fn gist(notice: &Notice) -> String {
    match notice {
        Notice::Breach { case, verdict } => {
            format!("{case} {} {}", verdict.commitment, verdict.standing.name())
        }
        Notice::Deviation { case, deviation } => {
            format!("{case} deviates in row {}", deviation.row)
        }
        Notice::Retraction { of } => format!("not {}", gist(of)),
    }
}

#[test]
fn breaches_are_told_once_as_they_fall_due() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let order = |case| {
        format!(
            "{case},ask,2026-03-01T09:00Z,,\n{case},quote,2026-03-01T10:00Z,5,\n{case},pay,2026-03-01T12:00Z,,5\n"
        )
    };
    write!(file, "case,activity,time,price,amount\n{}{}", order("A"), order("B")).unwrap();
    // What is appended, and the time just before that.
    let script = [
        ("", "03-04T12:00:00"),
        ("A,sh", "03-04T12:00:01"),
        ("", "03-05T00:00:00"),
        ("ip,2026-03-05T09:00Z,,\n", "03-06T00:00:00"),
        ("B,ship,2026-03-02T09:00Z,,\nB,refund,2026-03-06T09:00Z,,\n", "03-06T08:00:00"),
        ("", "03-07T00:00:00"),
    ];
    let (path, mut script, told) =
        (file.path().to_owned(), script.into_iter(), std::cell::RefCell::new(Vec::new()));
    let wait = || {
        let Some((appended, now)) = script.next() else { return ControlFlow::Break(()) };
        file.write_all(appended.as_bytes()).unwrap();
        told.borrow_mut().push(Vec::new());
        ControlFlow::Continue(format!("2026-{now}Z").parse::<Time>().unwrap())
    };
    let tell = |notice| told.borrow_mut().last_mut().unwrap().push(gist(&notice));
    follow(ORDER.parse::<Protocol>().unwrap(), path, &Options::default(), wait, tell).unwrap();
    let expected: [&[&str]; 6] = [
        &[],
        &["A deliver broken", "B deliver broken"],
        &[],
        &["A deliver late"],
        &["not B deliver broken"],
        &["B deviates in row 10"],
    ];
    assert_eq!(told.into_inner(), expected);
}
