//! The results as a Markdown table, a line at a time.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::measure::Figure;
use super::rows::Row;

const WIDTHS: [usize; 8] = [15, 9, 12, 9, 5, 11, 13, 14];

pub fn head(binary: &Path) -> Result<()> {
    let processors = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find(|line| line.starts_with("model name"));
    let uname = rustix::system::uname();
    println!(
        "{} on Linux {}, {} × {}\n",
        binary.display(),
        uname.release().to_string_lossy(),
        std::thread::available_parallelism()?,
        model.and_then(|line| line.split_once(": ")).map_or(std::env::consts::ARCH, |pair| pair.1),
    );
    print(
        ["row", "checkjail", "peer", "peer's", "ratio", "middle half", "goal", "result"]
            .map(String::from),
    );
    print(WIDTHS.map(|width| "-".repeat(width)));
    Ok(())
}

pub fn line(row: &Row, figure: &Figure) {
    let none = String::new;
    let (value, unit, [own, peer, ratio, spread]) = match figure {
        Figure::Race(rounds) => {
            let median = |side: usize| quartiles(rounds.iter().map(|it| it[side].as_secs_f64()))[1];
            let [low, ratio, high] =
                quartiles(rounds.iter().map(|[own, peer]| own.div_duration_f64(*peer)));
            let spread = format!("{low:.2}-{high:.2}");
            (ratio, "", [time(median(0)), time(median(1)), format!("{ratio:.2}"), spread])
        }
        Figure::Alone(rounds) => {
            let [_, median, _] = quartiles(rounds.iter().map(Duration::as_secs_f64));
            (median, " s", [time(median), none(), none(), none()])
        }
        Figure::Megabytes(peak) => (*peak, " MB", [size(*peak), none(), none(), none()]),
        Figure::MegabytesBeside([own, peer]) => {
            (own / peer, "", [size(*own), size(*peer), format!("{:.2}", own / peer), none()])
        }
    };
    let goal: Vec<String> = row.goal.iter().map(|goal| format!("{goal}{unit}")).collect();
    let result = match *row.goal {
        [] => "",
        [goal, ..] if value > goal => "MISS",
        [_, aim] if value > aim => "met, aim missed",
        _ => "met",
    };
    let goal = goal.join(", aim ");
    print([row.name.into(), own, row.peer.into(), peer, ratio, spread, goal, result.into()]);
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let last = values.len() - 1;
    [1, 2, 3].map(|n| values[n * last / 4].midpoint(values[(n * last).div_ceil(4)]))
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

fn size(megabytes: f64) -> String {
    format!("{megabytes:.1} MB")
}

fn print(cells: [String; 8]) {
    let cells = cells.iter().zip(WIDTHS).map(|(cell, width)| format!("{cell:width$}"));
    println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
}
