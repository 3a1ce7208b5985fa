//! Narrows a gate to some of its tests.

use crate::folder::Folder;
use crate::glob::has_wildcard;
use crate::shell::{Call, quote, steps};
use crate::source::ChooseRule;
use crate::{Catalog, Reach};

/// Programs that hand further arguments to the last command of a package script.
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];

/// Some tests of a gate. A runner picks them by file or by name, so both must be given.
#[derive(Clone, Copy, Debug)]
pub struct Chosen<'a> {
    /// The files that they are in, from the workspace's root.
    pub files: &'a [&'a str],
    /// The names of their functions, as the source spells them.
    pub names: &'a [&'a str],
}

impl Catalog {
    /// `command`, changed to run the chosen tests and few others. `reach` is that of `command`.
    ///
    /// It is `None` unless the command plainly makes one call of a runner that can choose.
    pub fn choosing(&self, command: &str, reach: &Reach, chosen: Chosen<'_>) -> Option<String> {
        let mut runs = reach.calls.iter().filter_map(|call| Some((call, self.choose_rule(call)?)));
        let (Some((call, rule)), None) = (runs.next(), runs.next()) else { return None };
        let folder: &Folder = call.folder.as_ref()?;
        // Further files would only add to those that it names.
        let names_files = call.operands().any(|word| {
            !word.starts_with('-')
                && (has_wildcard(word) || reach.workspace.has(&folder.path(word)))
        });
        if call.has_option(&rule.unless) || (names_files && rule.arguments.contains("{files}")) {
            return None;
        }
        let is_last = reach.calls.iter().rfind(|it| it.runs_tests() || std::ptr::eq(*it, call));
        let passes_on = |step: &Call| {
            PACKAGE_MANAGERS.contains(&step.tool())
                && is_last.is_some_and(|last| std::ptr::eq(last, call))
        };
        let mut steps = steps(command).into_iter().map(|step| step.call);
        let step: Call = steps.rfind(|it| it.is_one_of(&rule.commands) || passes_on(it))?;
        let dashes = if step.tool() == "npm" && !step.has("--") { " --" } else { "" };
        let (start, rest) = command.split_at(step.end());
        Some(format!("{start}{dashes} {}{rest}", chosen.fill(&rule.arguments, folder)?))
    }

    fn choose_rule(&self, call: &Call) -> Option<&ChooseRule> {
        let layers = self.names().flat_map(|name| self.layers(name).into_iter().rev());
        let mut rules = layers.filter_map(|source| source.file.choose.as_ref());
        rules.find(|rule| call.is_one_of(&rule.commands))
    }
}

impl Chosen<'_> {
    /// `None` if a word would stand for nothing, which would choose every test.
    fn fill(&self, arguments: &str, folder: &Folder) -> Option<String> {
        let inside = self.files.iter().filter_map(|file| file.strip_prefix(&folder.path("")));
        let files: Vec<String> = inside.map(|file| quote(&format!("./{file}"))).collect();
        let names: Vec<String> = self.names.iter().map(|name| quote(name)).collect();
        let escaped: Vec<String> = self.names.iter().map(|name| regex::escape(name)).collect();
        let words = arguments.split(' ').map(|word| match word {
            "{files}" => (!files.is_empty()).then(|| files.join(" ")),
            "{names}" => (!names.is_empty()).then(|| names.join(" ")),
            "{pattern}" => {
                (!names.is_empty()).then(|| quote(&format!("^({})$", escaped.join("|"))))
            }
            word => Some(word.into()),
        });
        Some(words.collect::<Option<Vec<String>>>()?.join(" "))
    }
}
