//! Results as lines of text. Whatever an agent may have written passes through `text::line` or
//! `text::block`, or has a `Display` that does.

mod check;
mod compare;
mod events;
mod exam;
mod improve;
mod machine;
mod probes;
mod race;
mod run;
mod runs;
pub(crate) mod style;
mod undo;
mod work;

pub(crate) use self::check::{checked, restored, sealed, verified};
pub(crate) use self::compare::comparison;
pub(crate) use self::events::{gate, progress, warnings};
pub(crate) use self::exam::examined;
pub(crate) use self::machine::{diagnosis, explanation};
pub(crate) use self::run::{conclusion, integrity, prompt, report};
pub(crate) use self::runs::{Listed, list_runs, runs};
pub(crate) use self::undo::{pruned, undone};
pub(crate) use self::work::work;

/// Lines up columns, two spaces apart.
fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |cell: &String| style::plain(cell).chars().count();
    let widest =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
    let widths: Vec<usize> =
        (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let pad =
        |(cell, room): (&String, &usize)| format!("{cell}{}", " ".repeat(room - width(cell) + 2));
    rows.iter()
        .map(|row| row.iter().zip(&widths).map(pad).collect::<String>().trim_end().into())
        .collect()
}
