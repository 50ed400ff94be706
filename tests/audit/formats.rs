use std::io::Write;

use handsel::audit::{Columns, Options};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::rig::{ORDER, ORDERS, audit, cells, in_zone, is_as_clean, joined, refuses, try_audit};

fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn json_lines() -> String {
    let cells = cells();
    let object = |row: &Vec<String>| {
        let filled = cells[0].iter().zip(row).filter(|(_, cell)| !cell.is_empty());
        let pairs = filled.map(|(key, cell)| match key.as_str() {
            "price" | "amount" => format!("{key:?}: {cell}"),
            _ => format!("{key:?}: {cell:?}"),
        });
        format!("{{{}}}\n", pairs.collect::<Vec<_>>().join(", "))
    };
    cells[1..].iter().map(object).collect()
}

/// Each activity is scheduled, started and completed.
fn xes() -> String {
    let cells = cells();
    let event = |row: &Vec<String>, stage: &str| {
        let keys = ["concept:name", "time:timestamp", "item", "price", "amount", "tracking"];
        let filled = keys.iter().zip(&row[1..]).filter(|(_, cell)| !cell.is_empty());
        let attributes: String =
            filled.map(|(key, cell)| format!("<string value='{cell}' key='{key}'/>")).collect();
        let nested = "<list key='notes'><string key='concept:name' value='refund'/></list>";
        format!(
            "<event>{attributes}{nested}<string key='lifecycle:transition' value='{stage}'/></event>\n"
        )
    };
    let traces = cells[1..].chunk_by(|one, other| one[0] == other[0]).map(|rows| {
        let events =
            rows.iter().flat_map(|row| ["schedule", "START", "complete"].map(|it| event(row, it)));
        format!(
            "<trace>{}<string key='concept:name' value='{}'/></trace>\n",
            String::from_iter(events),
            rows[0][0]
        )
    });
    let global = "<global scope='event'><string key='concept:name' value='ask'/></global>";
    format!("<?xml version='1.0'?>\n<log>{global}\n{}</log>\n", String::from_iter(traces))
}

fn workbook(sheets: &[&str]) -> Vec<u8> {
    let (mut workbook, date) = (Workbook::new(), Format::new().set_num_format("dd/mm/yyyy hh:mm"));
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Exported on Monday").unwrap();
    for name in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        sheet.write(0, 0, "Orders in March").unwrap();
        for (row, cells) in (2..).zip(cells()) {
            for (column, cell) in (1..).zip(cells).filter(|(_, cell)| !cell.is_empty()) {
                match (cell.parse::<f64>(), ExcelDateTime::parse_from_str(&cell)) {
                    (Ok(number), _) if cell != "007" => {
                        sheet.write(row, column, number + 0.1 - 0.1)
                    }
                    (_, Ok(time)) if column == 3 => {
                        sheet.write_with_format(row, column, &time, &date)
                    }
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn every_format_gives_the_same_verdicts_gzipped_or_not() {
    let texts = [joined(&cells(), ","), joined(&cells(), "\t"), json_lines(), xes()];
    for log in texts.map(String::into_bytes).into_iter().chain([workbook(&["Orders"])]) {
        is_as_clean(&log, &in_zone("UTC"));
        is_as_clean(gzipped(log), &in_zone("UTC"));
    }
}

#[test]
fn a_table_as_people_save_it_gives_the_same_verdicts() {
    let (clean, plain) = (joined(&cells(), ","), Options::default());
    let quoted: Vec<Vec<_>> =
        cells().iter().map(|row| row.iter().map(|it| format!("\"{it}\"")).collect()).collect();
    let (header, body) = clean.split_once('\n').unwrap();
    let logs = [
        joined(&cells(), ";").replace('.', ","),
        joined(&cells(), "|"),
        joined(&cells(), " , "),
        joined(&quoted, ",").replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",,\n\n,,,\n"),
        clean.replace(",,,\n", "\n").trim_end().to_owned(),
        format!("\u{feff}sep=,\nOrders, March 2026\n\n{clean}"),
        format!("{}\n{body}", header.to_uppercase()),
        format!("{clean}{header}\n"),
        clean.replace("enactment,message,time", "Case ID,Activity,Complete Timestamp"),
        clean
            .replace("Goods Issue", "GOODS_ISSUE")
            .replace(",pay,", ",Ｐay.,")
            .replace("250.00", "€ 250"),
        clean
            .replace(",time,", ",Date,Time,")
            .replace('T', ",")
            .replace(",,ime,", ",Time,")
            .replace(",,-", ",T-"),
    ];
    for log in logs {
        is_as_clean(&log, &plain);
    }
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(joined(&cells(), "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    is_as_clean(utf16, &plain);
}

#[test]
fn another_encoding_is_asked_for_by_name() {
    let log: Vec<u8> = ORDERS.replace("lamp", "l\u{e4}mp").chars().map(|it| it as u8).collect();
    refuses(ORDER, &log, &Options::default(), "row 2: `item` is not UTF-8");
    is_as_clean(&log, &Options { encoding: Some("latin1".into()), ..Options::default() });
}

#[test]
fn rows_are_numbered_as_an_editor_shows_them() {
    for newline in ["\n", "\r\n"] {
        let log = "Title\ncase,activity,time,item\n\n1,ask,2026-03-02T09:00Z,\"two\nlines\"\n\n1,ask,soon,\n";
        refuses(
            ORDER,
            log.replace('\n', newline),
            &Options::default(),
            "row 7: `soon` is not a time",
        );
    }
    refuses(ORDER, xes().replace("2026-03-02T10", "soon"), &Options::default(), "row 6: ");
}

#[test]
fn unusual_columns_are_named_by_options() {
    let log = ORDERS.replace("enactment,message,time,item,price", "Order,Step,When,item,Quoted");
    let columns = Columns {
        case: Some("order".into()),
        activity: Some("Step".into()),
        time: Some("When".into()),
        ..Columns::default()
    };
    refuses(ORDER, &log, &Options::default(), "--case), no column for the activity");
    refuses(ORDER, &log, &Options::default(), "seem to be `Order`, `Step`");
    let mut options = Options { columns, ..Options::default() };
    refuses(ORDER, &log, &options, "no column for `quote.price`");
    options.columns.fields.push(("price".into(), "Quoted".into()));
    is_as_clean(&log, &options);
    options.columns.fields.push(("amount".into(), "Paid".into()));
    refuses(ORDER, &log, &options, "no column `Paid`");
}

#[test]
fn lifecycle_stages_count_once() {
    let (totals, _) = audit(ORDER, xes(), &Options::default());
    assert_eq!((totals.messages, totals.ignored, totals.rows.lifecycle), (19, 1, 40));
    assert_eq!(
        audit(
            ORDER,
            xes().replace("'complete'", "'ate_abort'").replacen("'ate_abort'", "'complete'", 1),
            &Options::default()
        )
        .0
        .messages,
        1
    );
    let only_started = xes().replace("'complete'", "'suspend'");
    assert_eq!(audit(ORDER, only_started, &Options::default()).0.commitments, totals.commitments);
}

#[test]
fn a_damaged_log_is_refused_with_its_cause() {
    let (plain, zipped) = (Options::default(), gzipped(ORDERS));
    refuses(ORDER, "", &plain, "it is empty");
    refuses(ORDER, ORDERS.replace("T-1", "\"T-1"), &plain, "row 6: a quote is never closed");
    refuses(
        ORDER,
        ORDERS.replace("lamp", "\"lamp").replace("T-1", "T\"-1"),
        &plain,
        "row 2: it has 4 cells",
    );
    refuses(
        ORDER,
        ORDERS.replace("lamp", "lamp,with,four,more,commas"),
        &plain,
        "row 2: it has 11 cells",
    );
    refuses(
        ORDER,
        ORDERS.replace("0.80", "cheap"),
        &plain,
        "row 3: in `price`, expected money, found `cheap`",
    );
    refuses(ORDER, ORDERS.replace("tracking", "amount"), &plain, "two columns are called `amount`");
    refuses(ORDER, xes().replace("</log>", ""), &plain, "the file ends before the log does");
    refuses(
        ORDER,
        "case,activity,time\n1,Create Fine,2026-03-02T09:00Z",
        &plain,
        "no row is a message of `Order`",
    );
    refuses(ORDER, "<html></html>", &plain, "not an XES log");
    refuses(ORDER, json_lines() + "{\"enactment\": ", &plain, "row 21: it is not a JSON object");
    refuses(ORDER, "[{}]", &plain, "one JSON array");
    refuses(ORDER, workbook(&["March", "April"]), &plain, "choose one with --sheet");
    assert!(try_audit(ORDER, &zipped[..zipped.len() / 2], &plain).is_err());
    is_as_clean(
        workbook(&["March", "April"]),
        &Options { sheet: Some("april".into()), ..in_zone("UTC") },
    );
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let long = "x".repeat(18 << 20);
    refuses(ORDER, ORDERS.replace("T-3", &long), &Options::default(), "row 21: it is over");
    refuses(ORDER, json_lines().replace("T-3", &long), &Options::default(), "row 20: it is over");
    refuses(
        ORDER,
        format!("<log><trace><event><string value='{long}'/>"),
        &Options::default(),
        "an element is over",
    );
}
