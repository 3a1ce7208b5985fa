//! A line for each run whose report or logs were kept, with links to them.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::wording::RUNS;
use crate::{Row, Table};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) struct Runs {
    pub(super) table: Table,
    /// For each row of the table, each link's text and address.
    pub(super) links: Vec<Vec<(&'static str, String)>>,
}

impl Runs {
    pub(super) fn of(rows: &[Row]) -> Self {
        let mut rows: Vec<Row> = rows.iter().filter(|it| !links(it).is_empty()).cloned().collect();
        rows.sort_by(|a, b| a.key.task.cmp(&b.key.task));
        Self { table: Table::new("Runs", &rows, RUNS), links: rows.iter().map(links).collect() }
    }
}

fn links(row: &Row) -> Vec<(&'static str, String)> {
    let paths = [("report", &row.report), ("logs", &row.logs)];
    paths.into_iter().filter_map(|(text, path)| Some((text, address(path.as_ref()?)?))).collect()
}

/// A CSV may hold any text here, so the address can only be that of a file on this machine.
fn address(path: &Path) -> Option<String> {
    let below: &Path = path.strip_prefix("/").ok()?;
    Some(format!("file:///{}", percent_encode(below.as_os_str().as_encoded_bytes(), ESCAPED)))
}
