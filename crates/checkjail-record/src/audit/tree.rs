//! Draws a jail's processes.

use std::io::{self, Write};

use crate::audit::style::{DENIED, HEADING, QUIET};
use crate::audit::{Jail, Node};

/// Deeper processes are drawn at this depth, so that a long chain stays on the screen.
const DEEPEST: usize = 16;

const WIDTH: usize = 110;

pub(crate) fn write(jail: &Jail, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{HEADING}{}{HEADING:#}", jail.title())?;
    let mut rails = Vec::new();
    for (index, (node, has_sibling)) in jail.nodes.iter().zip(siblings(&jail.nodes)).enumerate() {
        let (branch, rail) = if has_sibling { ("├─ ", "│  ") } else { ("└─ ", "   ") };
        rails.truncate(depth(node));
        let (pid, command) = (node.process.pid, node.command(WIDTH - 3 * depth(node)));
        write!(out, "{}{branch}{QUIET}{pid}{QUIET:#} {command}", rails.concat())?;
        if node.depth == 0 && index > 0 {
            write!(out, " {QUIET}(child of {}){QUIET:#}", node.process.ppid)?;
        }
        writeln!(out)?;

        rails.push(rail);
        let has_child = jail.nodes.get(index + 1).is_some_and(|next| depth(next) > depth(node));
        let margin = rails.concat() + if has_child { "│ " } else { "  " };
        for line in node.summary() {
            writeln!(out, "{margin}{QUIET}{line}{QUIET:#}")?;
        }
        for (touch, &count) in &node.denials {
            let times = if count > 1 { format!(" ({count} times)") } else { String::new() };
            writeln!(out, "{margin}{DENIED}denied: {touch}{times}{DENIED:#}")?;
        }
    }
    writeln!(out)
}

fn depth(node: &Node) -> usize {
    node.depth.min(DEEPEST)
}

/// For each node, whether a sibling comes after it.
fn siblings(nodes: &[Node]) -> impl Iterator<Item = bool> {
    let mut seen = [false; DEEPEST + 1];
    let backwards = nodes.iter().rev().map(depth).map(|depth| {
        seen[depth + 1..].fill(false);
        std::mem::replace(&mut seen[depth], true)
    });
    backwards.collect::<Vec<_>>().into_iter().rev()
}
