//! The processes of one jail, linked to their parents.

use std::collections::HashMap;
use std::sync::Arc;

use checkjail_model::{Access, Decision, Op, Process};

use crate::audit::Node;

/// What a member takes beside its texts, with room for the allocator's own use.
const MEMBER_WEIGHT: usize = 1024;

struct Member {
    node: Node,
    parent: Option<usize>,
    /// Whether it has made a wanted access since it was last shown.
    has_news: bool,
}

#[derive(Default)]
pub(crate) struct Family {
    members: Vec<Member>,
    by_pid: HashMap<u32, usize>,
    /// Roughly how many bytes it holds.
    pub(crate) weight: usize,
}

impl Family {
    /// Places the process of an access, which may be an ancestor of one that is shown.
    pub(crate) fn place(&mut self, access: &Access) -> usize {
        let process = &access.process;
        // An orphan gets a new parent and a script a new `exe`; with both new, the pid was reused.
        let known = self.by_pid.get(&process.pid).copied().filter(|&index| {
            let known = &self.members[index].node.process;
            known.ppid == process.ppid || known.exe == process.exe
        });
        let starts_program = (access.op, access.decision) == (Op::Exec, Decision::Allow);
        match known {
            Some(index) if !starts_program => index,
            _ => self.add(process, known.or(self.by_pid.get(&process.ppid).copied())),
        }
    }

    fn add(&mut self, process: &Arc<Process>, parent: Option<usize>) -> usize {
        let texts = process.argv.iter().chain([&process.exe]);
        self.weight +=
            MEMBER_WEIGHT + texts.map(|it| 2 * size_of_val(it) + it.bytes().len()).sum::<usize>();
        let index = self.members.len();
        self.members.push(Member { node: Node::new(Arc::clone(process)), parent, has_news: false });
        self.by_pid.insert(process.pid, index);
        index
    }

    /// Places the process of an access, and has both shown.
    pub(crate) fn note(&mut self, access: &Access) {
        let index = self.place(access);
        let member = &mut self.members[index];
        member.has_news = true;
        self.weight += member.node.note(access);
    }

    /// The members with news and their ancestors, each before its children.
    pub(crate) fn take_news(&mut self) -> Vec<Node> {
        let mut children = HashMap::<Option<usize>, Vec<usize>>::new();
        let mut line_of = vec![None; self.members.len()];
        for start in (0..self.members.len()).filter(|&index| self.members[index].has_news) {
            let mut next = Some(start);
            while let Some(index) = next.filter(|&index| line_of[index].is_none()) {
                line_of[index] = Some(start);
                // Reused pids can make a process its own ancestor. Such a ring is cut here.
                next = self.parent(index).filter(|&parent| line_of[parent] != Some(start));
                children.entry(next).or_default().push(index);
            }
        }
        let mut below = |parent, depth| {
            let mut children = children.remove(&parent).unwrap_or_default();
            children.sort_unstable();
            children.into_iter().rev().map(move |child| (child, depth))
        };
        let mut nodes = Vec::new();
        let mut pending: Vec<_> = below(None, 0).collect();
        while let Some((index, depth)) = pending.pop() {
            let member = &mut self.members[index];
            member.has_news = false;
            let blank = Node::new(Arc::clone(&member.node.process));
            let mut node = std::mem::replace(&mut member.node, blank);
            node.depth = depth;
            nodes.push(node);
            pending.extend(below(Some(index), depth + 1));
        }
        nodes
    }

    /// A forked parent may make its first recorded call after its child's.
    fn parent(&self, index: usize) -> Option<usize> {
        let Member { node, parent, .. } = &self.members[index];
        parent.or_else(|| self.by_pid.get(&node.process.ppid).copied())
    }
}
