//! Judging a guest by what it printed. Whatever is missing counts as a failure.

use anyhow::{Context, Result, ensure};

use super::{Kernel, Suite};

/// Returns how many tests passed.
pub fn judge(lines: &[String], kernel: &Kernel, suites: &[Suite<'_>]) -> Result<usize> {
    let after = |start: &'static str| lines.iter().filter_map(move |line| line.strip_prefix(start));
    let abi = after("Landlock ABI: ").next().context("`checkjail doctor` gave no answer")?;
    let declared = kernel.landlock_abi;
    ensure!(abi.parse() == Ok(declared), "it has Landlock ABI {abi}, and {declared} is declared");

    let mut results = after("test result: ");
    let mut total = 0;
    for Suite { target, filter } in suites {
        let result = results.next().with_context(|| format!("{target} didn't finish"))?;
        let passed = result.strip_prefix("ok. ").and_then(|rest| rest.split(' ').next());
        let passed: usize = passed.with_context(|| format!("{target}: {result}"))?.parse()?;
        ensure!(passed > 0, "{target} has no test named {filter}");
        total += passed;
    }
    Ok(total)
}

#[cfg(test)]
mod tests {
    use super::super::KERNELS;
    use super::*;

    const ABI: &str = "Landlock ABI: 2";
    const PASSED: &str = "test result: ok. 4 passed; 0 failed";

    fn verdict(lines: &[&str]) -> String {
        let lines: Vec<String> = lines.iter().map(|line| line.to_string()).collect();
        let suites = ["jail", "laps"].map(|target| Suite { target, filter: "" });
        judge(&lines, &KERNELS[0], &suites).map_or_else(|why| why.to_string(), |n| n.to_string())
    }

    #[test]
    fn a_guest_passes_only_with_its_abi_and_a_pass_in_every_suite() {
        assert_eq!(verdict(&[ABI, PASSED, PASSED]), "8");
        let failures: [(&[&str], &str); 5] = [
            (&[PASSED, PASSED], "no answer"),
            (&["Landlock ABI: 3", PASSED, PASSED], "ABI 3"),
            (&[ABI, PASSED, "Kernel panic"], "didn't finish"),
            (&[ABI, "test result: FAILED. 3 passed; 1 failed", PASSED], "1 failed"),
            (&[ABI, PASSED, "test result: ok. 0 passed; 0 failed"], "no test named"),
        ];
        for (lines, why) in failures {
            assert!(verdict(lines).contains(why), "{lines:?}: {}", verdict(lines));
        }
    }
}
