//! Finds the simple commands in shell text, and the folder that each runs in.

use super::call::{Call, Lookup};
use super::lex::{Span, Word};
use super::scripts::inline_script;
use super::syntax::{Chain, Command, Kind, List, parse};
use crate::folder::Folder;

/// Every simple command in `text`. Text that isn't valid has none.
pub(crate) fn calls(text: &str) -> Vec<Call> {
    calls_in(&Folder::ROOT, text)
}

/// The same, for text that starts in `folder`.
pub(crate) fn calls_in(folder: &Folder, text: &str) -> Vec<Call> {
    let mut walk = Walk::default();
    walk.script(text, 0..text.len(), Some(folder.clone()));
    walk.calls
}

/// A call that runs whenever the commands before it succeed, and whose failure nothing excuses.
pub(crate) struct Step {
    pub(crate) call: Call,
    /// Whether all that it prints becomes the text's own output.
    pub(crate) is_heard: bool,
}

/// The steps of `text`. Calls in loops, conditions, functions and `$(…)` are none.
pub(crate) fn steps(text: &str) -> Vec<Step> {
    steps_of(text, &parse(text, 0..text.len(), 0).unwrap_or_default())
}

fn steps_of(text: &str, list: &List) -> Vec<Step> {
    let is_certain = |chain: &&Chain| {
        let mut fallbacks = chain.pipelines.iter().filter(|pipeline| pipeline.is_fallback);
        !chain.is_background
            && fallbacks.all(|pipeline| pipeline.calls().iter().any(|call| call.tool() == "exit"))
    };
    let pipelines = list.iter().filter(is_certain).flat_map(|chain| &chain.pipelines);
    let mut steps = Vec::new();
    for pipeline in pipelines.filter(|pipeline| !pipeline.is_fallback && !pipeline.is_negated) {
        let [first, rest @ ..] = &pipeline.stages[..] else { continue };
        let redirects: Vec<&str> =
            first.redirects.iter().map(|(at, _)| &text[at.clone()]).collect();
        let passes_on = |stage: &Command| {
            stage.redirects.is_empty() && stage.call().is_some_and(|call| call.tool() == "tee")
        };
        // Through a pipe, stdout and stderr stay in order only if they go together.
        let is_heard = match redirects[..] {
            [] => rest.is_empty(),
            ["2>&1"] => rest.iter().all(passes_on),
            _ => false,
        };
        if let Kind::Group(inner) | Kind::Subshell(inner) = &first.kind {
            let inner = steps_of(text, inner).into_iter();
            steps.extend(inner.map(|step| Step { is_heard: step.is_heard && is_heard, ..step }));
        }
        steps.extend(first.call().map(|call| Step { call, is_heard }));
    }
    steps
}

#[derive(Default)]
struct Walk {
    calls: Vec<Call>,
    functions: Vec<String>,
    lookup: Lookup,
    depth: usize,
}

impl Walk {
    fn script(&mut self, text: &str, span: Span, mut folder: Option<Folder>) {
        self.list(text, &parse(text, span, self.depth).unwrap_or_default(), &mut folder);
    }

    fn list(&mut self, text: &str, list: &List, folder: &mut Option<Folder>) {
        self.depth += 1;
        for command in list.iter().flat_map(Chain::commands) {
            for span in command.substitutions() {
                self.script(text, span, folder.clone());
            }
            match &command.kind {
                Kind::Simple => self.simple(&command.words, folder),
                Kind::Subshell(inner) => self.list(text, inner, &mut folder.clone()),
                Kind::Function { name, body } => {
                    self.functions.push(name.clone());
                    self.list(text, body, &mut folder.clone());
                }
                _ => command.lists().into_iter().for_each(|inner| self.list(text, inner, folder)),
            }
        }
        self.depth -= 1;
    }

    fn simple(&mut self, words: &[Word], folder: &mut Option<Folder>) {
        if words.iter().any(|word| word.text.starts_with("PATH=")) {
            self.lookup = Lookup::Elsewhere;
        }
        let Some(call) = Call::new(words, folder.clone(), self.lookup) else {
            return;
        };
        match call.program.text.as_str() {
            "cd" | "pushd" => {
                let target = call.words.iter().find(|word| !word.text.starts_with('-'));
                *folder = target.and_then(|target| call.enter(target));
            }
            "popd" => *folder = None,
            // A sourced file may define functions or change PATH, as `activate` does.
            "." | "source" => self.lookup = Lookup::Elsewhere,
            _ if self.functions.contains(&call.program.text) => return,
            _ => {}
        }
        let inline = inline_script(&call).map(|word| (word.text.clone(), call.folder.clone()));
        self.calls.push(call);
        if let Some((text, folder)) = inline {
            self.script(&text, 0..text.len(), folder);
        }
    }
}
