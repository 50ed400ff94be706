//! Rows of cells, from any format, into a log.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use handsel_engine::rules::FieldRef;
use handsel_engine::{Deadline, MessageId, Protocol, RoleId, Time, Type, Value};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use crate::activities::{Activities, Activity};
use crate::error::quoted;
use crate::layout::{Common, Layout};
use crate::log::{Log, Remark, Trace, What};
use crate::options::{DateOrder, DecimalMark, Options};
use crate::spelling::{self, Dates, Fault, Numbers, Settled};
use crate::{AuditError, limits};

/// The transitions of the XES lifecycle that neither start an activity nor complete it.
const OTHER_STAGES: [&str; 11] = [
    "schedule",
    "assign",
    "reassign",
    "suspend",
    "resume",
    "withdraw",
    "autoskip",
    "manualskip",
    "ate_abort",
    "pi_abort",
    "abort",
];

/// One row.
pub(crate) struct Cells<'a> {
    /// Where each cell starts, and where the last ends.
    pub bounds: &'a [u32],
    pub bytes: &'a [u8],
    /// The same bytes, or nothing if some are not UTF-8.
    pub text: &'a str,
}

/// Where a row's case is found.
#[derive(Clone, Copy)]
pub(crate) enum Grouping {
    ByColumn,
    /// In the XES trace that is being read, which has a case once it has had a row.
    ByTrace(Option<u32>),
}

pub(crate) struct Intake {
    pub protocol: Arc<Protocol>,
    pub options: Options,
    pub layout: Layout,
    pub numbers: Numbers,
    pub grouping: Grouping,
    /// Whether Handsel wrote the table, and so put an apostrophe before some texts.
    pub is_own_table: bool,
    pub log: Log,
    /// The cases that have had rows since this was last emptied, if anyone asks.
    pub touched: Option<Vec<u32>>,
    dates: Dates,
    needs_zone: bool,
    activities: Activities,
    /// Each with the hash of its name.
    cases: HashTable<(u32, u32)>,
    latest_case: u32,
}

/// A cell's trimmed text.
#[inline(always)]
fn text<'a>(cells: &Cells<'a>, column: Option<(usize, &str)>) -> Result<&'a str, Fault> {
    let Some((column, header)) = column else { return Ok("") };
    let Some(&[start, end]) = cells.bounds.get(column..column + 2) else { return Ok("") };
    let range = start as usize..end as usize;
    match cells.text.get(range.clone()).or_else(|| str::from_utf8(&cells.bytes[range]).ok()) {
        // Plain spaces are gone already.
        Some(text)
            if text
                .bytes()
                .next()
                .zip(text.bytes().next_back())
                .is_none_or(|(first, last)| (first | last).is_ascii()) =>
        {
            Ok(text)
        }
        Some(text) => Ok(text.trim()),
        None => Err(undecoded(header)),
    }
}

#[cold]
fn undecoded(header: &str) -> Fault {
    let help = "name the file's encoding, as in --encoding windows-1252";
    Fault::Unsaid(format!("{} is not UTF-8; {help}", quoted(header)))
}

impl Intake {
    pub fn new(protocol: Arc<Protocol>, options: Options) -> Result<Self, AuditError> {
        let has_calendar = protocol.deadlines().any(|it| matches!(it, Deadline::Calendar(_)));
        Ok(Self {
            layout: Layout::new(&protocol, &options.columns)?,
            numbers: Numbers::new(&options),
            dates: Dates::new(&options),
            needs_zone: has_calendar && options.zone.is_none(),
            grouping: Grouping::ByColumn,
            is_own_table: false,
            log: Log::new(&protocol),
            touched: None,
            cases: HashTable::new(),
            latest_case: 0,
            activities: Activities::new(&protocol)?,
            protocol,
            options,
        })
    }

    #[inline]
    pub fn row(&mut self, row: u64, cells: &Cells<'_>) -> Result<(), AuditError> {
        if row.max(self.log.rows.read).max(self.log.fields.len() as u64) > limits::ROWS {
            return Err(AuditError::at(
                row,
                format!("the log has more than {} lines or values", limits::ROWS),
            ));
        }
        let fields = self.log.fields.len();
        match self.take(row as u32, cells) {
            Ok(()) => self.log.rows.read += 1,
            Err(Fault::Unsaid(why)) => return Err(AuditError::at(row, why)),
            Err(Fault::Malformed(why)) => {
                self.log.fields.truncate(fields);
                self.reject(row, why)?;
            }
        }
        Ok(())
    }

    pub fn reject(&mut self, row: u64, why: String) -> Result<(), AuditError> {
        if !self.options.skips_bad_rows {
            return Err(AuditError::at(
                row,
                format!("{why} (--skip-bad-rows leaves such rows out)"),
            ));
        }
        let Log { rows, rejected, .. } = &mut self.log;
        (rows.read, rows.rejected) = (rows.read + 1, rows.rejected + 1);
        rejected.extend(
            (rejected.len() < limits::LISTED).then_some(Remark { row: row as u32, remark: why }),
        );
        Ok(())
    }

    pub fn skip_blank(&mut self, count: u64) {
        self.log.rows.read += count;
        self.log.rows.blank += count;
    }

    /// Nothing is noted of a row until all of it has been read.
    #[inline]
    fn take(&mut self, row: u32, cells: &Cells<'_>) -> Result<(), Fault> {
        let common = |common| text(cells, self.layout.common(common));
        let (case, name) = (common(Common::Case)?, common(Common::Activity)?);
        let (time, stage) = (common(Common::Time)?, common(Common::Lifecycle)?);
        let is_by_column = matches!(self.grouping, Grouping::ByColumn);
        let lacks = [
            (is_by_column && case.is_empty(), "case"),
            (name.is_empty(), "activity"),
            (time.is_empty(), "time"),
        ];
        if let Some((_, lacking)) = lacks.iter().find(|(is_lacking, _)| *is_lacking) {
            let no_column =
                self.layout.lacks().into_iter().find(|it| it.contains(&format!("the {lacking}")));
            return Err(no_column
                .map_or_else(|| Fault::Malformed(format!("it has no {lacking}")), Fault::Unsaid));
        }
        let time = match time.as_bytes() {
            [_, b':', ..] | [_, _, b':', ..] => format!("{} {time}", common(Common::Date)?).into(),
            _ => Cow::from(time),
        };
        let stamp = self.dates.read(&time, row)?;
        if stamp.is_abroad && self.needs_zone {
            let why = "has an offset, which does not say where the protocol's calendar days end; give --zone";
            return Err(Fault::Unsaid(format!("{} {why}", quoted(&time))));
        }
        if self.options.as_of.is_some_and(|as_of| stamp.time > as_of) {
            self.log.rows.later += 1;
            return Ok(());
        }
        let is_complete = stage.is_empty() || stage == "complete";
        let is_start = !is_complete && stage.eq_ignore_ascii_case("start");
        let is_other_stage =
            !is_complete && OTHER_STAGES.iter().any(|it| stage.eq_ignore_ascii_case(it));
        let activity = self.activities.look_up(name, &mut self.log.unknown);
        if let (true, Activity::Known(What::Message { message, .. })) = (is_other_stage, activity) {
            self.log.has_endings[message] |= stage.to_ascii_lowercase().ends_with("abort");
        }
        let activity = Some(activity).filter(|_| !is_other_stage);
        let first_field = self.log.fields.len() as u32;
        if let Some(Activity::Known(What::Message { message, .. })) = activity {
            self.take_fields(message, row, cells)?;
        }

        let case = self.case(case);
        let Log { traces, latest, rows, sent, has_endings, unknown, .. } = &mut self.log;
        traces[case as usize].began = traces[case as usize].began.min(stamp.time);
        *latest = (*latest).max(Some(stamp.time));
        let what = match activity {
            Some(Activity::Known(What::Message { message, .. })) => {
                sent[message][usize::from(is_start)] += 1;
                has_endings[message] |= !is_start;
                Some(What::Message { message, is_start })
            }
            Some(Activity::Known(mark)) => Some(mark).inspect(|_| rows.marks += 1),
            other => {
                match other {
                    Some(Activity::Start) => rows.marks += 1,
                    Some(Activity::Unknown(place)) if !is_start => {
                        rows.ignored += 1;
                        place.into_iter().for_each(|place| unknown[place] += 1);
                    }
                    _ => rows.lifecycle += 1,
                }
                None
            }
        };
        what.into_iter().for_each(|what| self.log.push(case, (stamp.time, row), what, first_field));
        if let Some(later) = stamp.later {
            self.log.later_times.insert(row, later);
            let remark = format!(
                "a clock change makes {} ambiguous; it is read as {}",
                quoted(&time),
                stamp.time
            );
            self.log.ambiguous.extend(
                (self.log.ambiguous.len() < limits::LISTED).then_some(Remark { row, remark }),
            );
        }
        self.touched.iter_mut().for_each(|touched| touched.push(case));
        self.take_players(case, stamp.time, cells)
    }

    #[inline]
    fn take_fields(
        &mut self,
        message: MessageId,
        row: u32,
        cells: &Cells<'_>,
    ) -> Result<(), Fault> {
        for (position, field) in self.protocol.messages()[message].fields.iter().enumerate() {
            let column = self.layout.field(message, position);
            let cell = text(cells, column)?;
            let cell = cell.strip_prefix('\'').filter(|_| self.is_own_table).unwrap_or(cell);
            let read = |cell| match field.ty {
                Type::Time
                    if self
                        .protocol
                        .deadlines()
                        .any(|it| it.field() == Some(FieldRef { message, field: position })) =>
                {
                    self.dates.read_deadline(cell, row).map(Value::Time)
                }
                ty => spelling::value(cell, ty, row, (&mut self.dates, &mut self.numbers)),
            };
            let value: Option<Value> = Some(cell)
                .filter(|it| !spelling::is_gap(it, field.ty))
                .map(read)
                .transpose()
                .map_err(|fault| {
                    let header = quoted(column.unwrap_or_default().1);
                    match fault {
                        Fault::Malformed(why) => Fault::Malformed(format!("in {header}, {why}")),
                        Fault::Unsaid(why) => Fault::Unsaid(format!("in {header}, {why}")),
                    }
                })?;
            self.log.fields.push(value);
        }
        Ok(())
    }

    #[inline]
    fn take_players(&mut self, case: u32, time: Time, cells: &Cells<'_>) -> Result<(), Fault> {
        let acting = text(cells, self.layout.common(Common::Role))?;
        for (role, name) in (0..).map(RoleId::new).zip(self.protocol.roles()) {
            let resource = || self.layout.common(Common::Resource).filter(|_| acting == name);
            let player = text(cells, self.layout.party(role).or_else(resource))?;
            if !player.is_empty() {
                self.log.cast(case, role, time, player);
            }
        }
        Ok(())
    }

    #[inline]
    fn case(&mut self, name: &str) -> u32 {
        let traces = &mut self.log.traces;
        let fresh = traces.len() as u32;
        self.latest_case = match &mut self.grouping {
            Grouping::ByTrace(case) => *case.get_or_insert(fresh),
            Grouping::ByColumn
                if traces.get(self.latest_case as usize).is_some_and(|it| it.name == name) =>
            {
                self.latest_case
            }
            Grouping::ByColumn => {
                let (hash, widened) =
                    (FxBuildHasher.hash_one(name) as u32, |hash| u64::from(hash) * 0x1_0000_0001);
                let is_it =
                    |(case, of): &(u32, u32)| *of == hash && traces[*case as usize].name == name;
                self.cases
                    .entry(widened(hash), is_it, |(_, hash)| widened(*hash))
                    .or_insert((fresh, hash))
                    .get()
                    .0
            }
        };
        if self.latest_case == fresh {
            traces.push(Trace::new(name.into()));
        }
        self.latest_case
    }

    /// A trace may give its name last, or have none, or have no events.
    pub fn end_trace(&mut self, (row, is_empty): (u64, bool), cells: &Cells<'_>) {
        let Grouping::ByTrace(case) = std::mem::replace(&mut self.grouping, Grouping::ByColumn)
        else {
            return;
        };
        let name =
            text(cells, self.layout.common(Common::Case)).ok().filter(|name| !name.is_empty());
        let name = name.map_or_else(|| smol_str::format_smolstr!("row {row}"), SmolStr::new);
        match case {
            Some(case) => self.log.traces[case as usize].name = name,
            None if is_empty => self.log.traces.push(Trace::new(name)),
            None => {}
        }
    }

    /// The options under which the log must be read again, if later rows showed that earlier ones
    /// were misread.
    pub fn settle(&self) -> Result<Option<Options>, AuditError> {
        self.layout.check(&self.protocol, |message| self.log.sent[message] != [0, 0])?;
        let [dates, numbers] = [&self.dates.order, &self.numbers.mark].map(|convention| {
            let settled = convention
                .settle()
                .map_err(|why| AuditError::at(convention.doubtful_row(), why))?;
            Ok::<_, AuditError>(settled == Settled::Otherwise)
        });
        let (dates, numbers) = (dates?, numbers?);
        Ok((dates || numbers).then(|| Options {
            date_order: dates.then_some(DateOrder::MonthFirst).or(self.options.date_order),
            decimal_mark: self.options.decimal_mark.or(numbers.then_some(DecimalMark::Comma)),
            ..self.options.clone()
        }))
    }
}
