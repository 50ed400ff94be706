//! JSON Lines: an object on each line.

use std::io::{BufRead, Read};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde_json::value::RawValue;
use smol_str::SmolStr;

use super::feed::Feed;
use super::keyed::Keyed;
use crate::{AuditError, limits};

/// Raw, so that a number keeps all its digits.
type Object<'a> = IndexMap<SmolStr, &'a RawValue, FxBuildHasher>;

pub(super) fn read(mut text: impl BufRead, feed: &mut Feed<'_>) -> Result<(), AuditError> {
    let (mut line, mut cells) = (Vec::new(), Keyed::default());
    for row in 1_u64.. {
        line.clear();
        match (&mut text).take(limits::ROW_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => break,
            limits::ROW_BYTES => {
                return Err(AuditError::at(
                    row,
                    format!("it is over {} bytes long", limits::ROW_BYTES),
                ));
            }
            _ => cells.clear(true),
        }
        if line.trim_ascii().is_empty() {
            feed.skip_blank(1)?;
            continue;
        }
        match serde_json::from_slice(&line).and_then(|object| fill(&mut cells, object, None, feed))
        {
            Ok(()) => feed.row(row, cells.cells())?,
            Err(why) => feed.reject(
                row,
                format!("it is not a JSON object: {why}").replace("line 1 column", "column"),
            )?,
        }
    }
    Ok(())
}

/// The keys of an object within the row's are read as `outer.inner`.
fn fill(
    cells: &mut Keyed,
    object: Object<'_>,
    outer: Option<&str>,
    feed: &mut Feed<'_>,
) -> serde_json::Result<()> {
    for (key, value) in object {
        let key = outer.map_or(key.clone(), |outer| smol_str::format_smolstr!("{outer}.{key}"));
        match value.get() {
            "null" => {}
            json if json.starts_with('"') => {
                cells.offer(&key, &serde_json::from_str::<SmolStr>(json)?, feed)
            }
            json => {
                cells.offer(&key, json, feed);
                if json.starts_with('{') && outer.is_none() {
                    fill(cells, serde_json::from_str(json)?, Some(&key), feed)?;
                }
            }
        }
    }
    Ok(())
}
