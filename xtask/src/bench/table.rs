//! The results as a Markdown table, a line at a time.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::measure::Figure;
use super::rows::Row;

const WIDTHS: [usize; 7] = [15, 9, 10, 9, 5, 5, 6];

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
    print(["row", "checkjail", "peer", "its time", "ratio", "goal", "result"].map(String::from));
    print(WIDTHS.map(|width| "-".repeat(width)));
    Ok(())
}

pub fn line(row: &Row, figure: &Figure) {
    let (value, unit, [own, peer, ratio]) = match *figure {
        Figure::Race { own, peer } => {
            let ratio = own.div_duration_f64(peer);
            (ratio, "", [time(own), time(peer), format!("{ratio:.2}")])
        }
        Figure::Megabytes(peak) => (peak, " MB", [format!("{peak:.1} MB"), "".into(), "".into()]),
    };
    let (goal, result) = match row.goal {
        Some(goal) => (format!("{goal}{unit}"), if value <= goal { "met" } else { "MISS" }),
        None => Default::default(),
    };
    print([row.name.into(), own, row.peer.into(), peer, ratio, goal, result.into()]);
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds => format!("{:.1} ms", seconds * 1e3),
    }
}

fn print(cells: [String; 7]) {
    let cells = cells.iter().zip(WIDTHS).map(|(cell, width)| format!("{cell:width$}"));
    println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
}
