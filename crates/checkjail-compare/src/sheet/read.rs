//! Reading results that were made elsewhere.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkjail_model::{Holdout, OsText};
use csv::{ReaderBuilder, StringRecord};

use super::{COLUMNS, number, unshield};
use crate::input::read_sheet;
use crate::row::{Facts, Key, LARGEST, Label, Requests};
use crate::{Error, Plan, Result, Row};

const LIMIT_MIB: u64 = 128;
/// A title, notes or Excel's `sep=` may stand above the header.
const HEADER_WITHIN_LINES: usize = 30;
const NEEDED: [&str; 5] = ["arm", "task", "run", "score", "cost_usd"];

/// What is wrong, for a message that adds where.
type Parsed<T> = std::result::Result<T, String>;

/// The rows of a CSV, or of every CSV in a folder.
pub fn read_csv(path: &Path, plan: &Plan) -> Result<Vec<Row>> {
    if !path.is_dir() {
        return read_file(path, plan);
    }
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in fs_err::read_dir(path)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv")));
    files.sort();
    if files.is_empty() {
        return Err(Error::Refused(format!("{} holds no .csv file", OsText::from(path))));
    }
    let read: Result<Vec<Vec<Row>>> = files.iter().map(|file| read_file(file, plan)).collect();
    Ok(read?.into_iter().flatten().collect())
}

fn read_file(path: &Path, plan: &Plan) -> Result<Vec<Row>> {
    let text = read_sheet(path, LIMIT_MIB)?;
    let refuse = |offset: usize, why: String| {
        let start = text.len() - text[offset..].trim_start_matches('\n').len();
        let line = text[..start].matches('\n').count() + 1;
        Error::Refused(format!("{}:{line}: {why}", OsText::from(path)))
    };
    let (start, separator) = find_header(&text);
    let mut records = records(&text[start..], separator);
    let header =
        Header::new(&records.next().unwrap_or_default()).map_err(|it| refuse(start, it))?;
    // Files that were joined with `cat` have more than one header.
    let records: Vec<StringRecord> =
        records.filter(|record| !record.iter().all(str::is_empty) && !header.is(record)).collect();
    let offset =
        |record: &StringRecord| start + record.position().map_or(0, |at| at.byte() as usize);
    // An open quote would take the rest of the file for one cell.
    let is_open =
        |at: &usize| text[*at..].matches('"').count() % 2 == 1 && text[*at..].trim().contains('\n');
    if let Some(at) = records.last().map(offset).filter(is_open) {
        return Err(refuse(at, "a quote is never closed".into()));
    }
    let marks = header.decimal_marks(&records);
    let row = |record: &StringRecord| {
        Cells { header: &header, record, marks: &marks }
            .row(plan)
            .map_err(|why| refuse(offset(record), why))
    };
    records.iter().map(row).collect()
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Text in memory, with rows of any length, can't fail to be read.
    builder.from_reader(text.as_bytes()).into_records().map_while(|record| record.ok())
}

/// Where the line that names the most columns starts, and the separator with which it does.
fn find_header(text: &str) -> (usize, u8) {
    let (mut best, mut most, mut start) = ((0, b','), 0, 0);
    for line in text.split_inclusive('\n').take(HEADER_WITHIN_LINES) {
        for separator in *b",;\t|" {
            let record = records(line, separator).next().unwrap_or_default();
            let named = record.iter().filter(|cell| NEEDED.contains(&&*column_name(cell))).count();
            if named > most {
                (best, most) = ((start, separator), named);
            }
        }
        start += line.len();
    }
    best
}

/// `Cost (USD)` is `cost_usd`.
fn column_name(cell: &str) -> String {
    let words = cell.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<&str>>().join("_").to_lowercase()
}

struct Header(Vec<String>);

impl Header {
    fn new(record: &StringRecord) -> Parsed<Self> {
        let names: Vec<String> = record.iter().map(column_name).collect();
        let count = |name: &str| names.iter().filter(|own| *own == name).count();
        if let Some(name) = NEEDED.into_iter().find(|name| count(name) == 0) {
            return Err(format!(
                "there is no column `{name}`; the header needs {}",
                NEEDED.join(", ")
            ));
        }
        match COLUMNS.into_iter().find(|name| count(name) > 1) {
            Some(name) => Err(format!("two columns are called `{name}`")),
            None => Ok(Self(names)),
        }
    }

    fn is(&self, record: &StringRecord) -> bool {
        record.len() == self.0.len()
            && record.iter().zip(&self.0).all(|(cell, name)| column_name(cell) == *name)
    }

    fn cell<'r>(&self, record: &'r StringRecord, name: &str) -> &'r str {
        self.0.iter().position(|own| own == name).and_then(|at| record.get(at)).unwrap_or_default()
    }

    /// Those that its numbers show. `1,234` shows none, except as a score.
    fn decimal_marks(&self, records: &[StringRecord]) -> BTreeSet<char> {
        let shown = records.iter().flat_map(|record| {
            let of_score = self.cell(record, "score").chars().find(|c| ".,".contains(*c));
            [of_score, number::decimal_mark(self.cell(record, "cost_usd"))]
        });
        shown.flatten().collect()
    }
}

struct Cells<'a> {
    header: &'a Header,
    record: &'a StringRecord,
    /// The file's decimal marks.
    marks: &'a BTreeSet<char>,
}

impl Cells<'_> {
    fn row(&self, plan: &Plan) -> Parsed<Row> {
        if self.record.iter().skip(self.header.0.len()).any(|cell| !cell.is_empty()) {
            return Err("the row is longer than the header; put quotes around a cell that holds the separator, as `0,5` may".into());
        }
        // Some programs leave out the empty cells at a row's end, such as an unknown cost.
        let mut cut_off = self.header.0.iter().skip(self.record.len());
        if cut_off.any(|name| name == "score") {
            return Err("the row ends before its `score`".into());
        }
        let arm = self.name("arm")?;
        let arm =
            plan.arm_called(arm).ok_or_else(|| format!("this is {}", plan.no_such_arm(arm)))?;
        let run = self.name("run")?;
        let run =
            self.count("run").ok().flatten().map_or_else(|| Label::Text(run.into()), Label::Number);
        let requests = Requests {
            total: self.count("requests")?,
            with_usage: self.count("requests_with_usage")?,
        };
        if requests.total.is_some() && requests.with_usage > requests.total {
            return Err("`requests_with_usage` is more than `requests`".into());
        }
        Ok(Row {
            key: Key { arm: arm.into(), task: self.name("task")?.into(), run },
            score: self.score("score")?,
            cost_usd: self.dollars("cost_usd")?,
            cost_complete: self.flag("cost_complete")?,
            delivered: self.flag("delivered")?,
            requests,
            trajectory_score: self.score("trajectory_score")?,
            grading_cost_usd: self.dollars("grading_cost_usd")?,
            failed_attempts: self.count("failed_attempts")?.unwrap_or(0),
            failed_cost_usd: self.dollars("failed_cost_usd")?,
            outcome: self.known("outcome").map(|cell| unshield(cell).into()),
            plan: self.known("plan").map(|cell| unshield(cell).into()),
            facts: self.facts(),
            detail: self.known("detail").map(|cell| unshield(cell).into()),
            report: self.known("report").map(|cell| unshield(cell).into()),
            logs: self.known("logs").map(|cell| unshield(cell).into()),
        })
    }

    /// A file that was made elsewhere may mean something else by these columns, and is no worse for it.
    fn facts(&self) -> Facts {
        let count = |column: &str| self.count(column).ok().flatten();
        let holdout: &str = self.known("holdout").unwrap_or_default();
        Facts {
            laps: count("laps"),
            time_s: self.number("time_s", "seconds", |it| *it <= LARGEST).ok().flatten(),
            tokens: count("tokens"),
            refusals: count("refusals"),
            probe_findings: count("probe_findings"),
            holdout: Holdout::ALL
                .iter()
                .copied()
                .find(|it| holdout.eq_ignore_ascii_case(it.word())),
        }
    }

    fn name(&self, column: &str) -> Parsed<&str> {
        match self.header.cell(self.record, column) {
            "" => Err(format!("`{column}` is empty")),
            cell => Ok(unshield(cell)),
        }
    }

    fn known(&self, column: &str) -> Option<&str> {
        Some(self.header.cell(self.record, column)).filter(|cell| !number::is_blank(cell))
    }

    fn number(&self, column: &str, what: &str, fits: fn(&f64) -> bool) -> Parsed<Option<f64>> {
        let Some(cell) = self.known(column) else { return Ok(None) };
        let read = |mark: char| number::parse(cell, mark).filter(fits);
        let (usual, other) = if self.marks.contains(&',') { (',', '.') } else { ('.', ',') };
        let Some(value) = read(usual).or_else(|| read(other)) else {
            return Err(format!("`{column}` is {cell:?}, which is not {what}"));
        };
        let is_in_doubt = self.marks.len() > 1 || (self.marks.is_empty() && cell.contains(','));
        match is_in_doubt.then(|| read(other)).flatten().filter(|rival| *rival != value) {
            Some(rival) => Err(format!(
                "`{column}` is {cell:?}, which may be {rival} or {value}; write it as one of those"
            )),
            None => Ok(Some(value)),
        }
    }

    fn score(&self, column: &str) -> Parsed<Option<f64>> {
        self.number(column, "a score from 0 to 1", |score| *score <= 1.0)
    }

    fn dollars(&self, column: &str) -> Parsed<Option<f64>> {
        self.number(column, "an amount of dollars", |usd| *usd <= LARGEST)
    }

    fn count(&self, column: &str) -> Parsed<Option<u32>> {
        let count = self.number(column, "a whole number", |n| n.fract() == 0.0 && *n <= LARGEST)?;
        Ok(count.map(|count| count as u32))
    }

    fn flag(&self, column: &str) -> Parsed<Option<bool>> {
        let read = |cell: &str| match &*cell.to_lowercase() {
            "true" | "t" | "yes" | "y" | "1" | "1.0" | "wahr" | "vrai" | "verdadero" => Ok(true),
            "false" | "f" | "no" | "n" | "0" | "0.0" | "falsch" | "faux" | "falso" => Ok(false),
            _ => Err(format!("`{column}` is {cell:?}, which is not true or false")),
        };
        self.known(column).map(read).transpose()
    }
}
