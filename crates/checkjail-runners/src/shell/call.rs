//! One simple command, with wrappers such as `env` and `uv run` taken off.

use super::lex::Word;
use super::scripts::{python_module, script_file};
use crate::folder::Folder;

/// Where a program's name is looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Lookup {
    /// On the `PATH` that the gate starts with.
    #[default]
    Path,
    /// In a virtual environment, among a package's programs, or on a changed `PATH`.
    Elsewhere,
}

/// A program that runs the rest of its arguments as a command.
struct Wrapper {
    name: &'static [&'static str],
    /// Options that take the next word as their value.
    valued: &'static [&'static str],
    /// Words between the options and the command.
    operands: usize,
    lookup: Lookup,
}

impl Wrapper {
    const fn system(name: &'static [&'static str], valued: &'static [&'static str]) -> Self {
        Self { name, valued, operands: 0, lookup: Lookup::Path }
    }

    const fn project(name: &'static [&'static str], valued: &'static [&'static str]) -> Self {
        Self { name, valued, operands: 0, lookup: Lookup::Elsewhere }
    }

    fn starts(&self, words: &[Word]) -> bool {
        let names = words.iter().map(|word| file_name(&word.text));
        names.take(self.name.len()).eq(self.name.iter().copied())
    }
}

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    Wrapper::system(&["env"], &["-u", "--unset", "-C", "--chdir"]),
    Wrapper::system(&["exec"], &["-a"]),
    Wrapper::system(&["time"], &["-f", "-o"]),
    Wrapper::system(&["nice"], &["-n"]),
    Wrapper::system(&["nohup"], &[]),
    Wrapper::system(&["setsid"], &[]),
    Wrapper::system(&["stdbuf"], &["-i", "-o", "-e"]),
    Wrapper::system(&["xvfb-run"], &["-s", "-n", "-e", "-f"]),
    Wrapper { operands: 1, ..Wrapper::system(&["timeout"], &["-k", "-s", "--kill-after", "--signal"]) },
    Wrapper::project(&["uv", "run"], &[
        "--with", "--with-editable", "--with-requirements", "--extra", "--group", "--only-group",
        "--no-group", "--package", "--project", "--directory", "--python", "-p", "--env-file",
    ]),
    Wrapper::project(&["poetry", "run"], &[]),
    Wrapper::project(&["pdm", "run"], &[]),
    Wrapper::project(&["pipenv", "run"], &[]),
    Wrapper::project(&["bundle", "exec"], &[]),
    Wrapper::project(&["npx"], &["-p", "--package"]),
    Wrapper::project(&["npm", "exec"], &["--package"]),
    Wrapper::project(&["pnpm", "exec"], &[]),
    Wrapper::project(&["cross-env"], &[]),
    Wrapper::project(&["c8"], COVERAGE_OPTIONS),
    Wrapper::project(&["nyc"], COVERAGE_OPTIONS),
];

#[rustfmt::skip]
const COVERAGE_OPTIONS: &[&str] = &[
    "-r", "--reporter", "-x", "--exclude", "-n", "--include", "--lines", "--branches", "--functions",
    "--statements", "--require",
];

/// The options with which wrappers, make and package managers change folder.
const FOLDER_OPTIONS: &[&str] = &["-C", "--chdir", "--directory", "--prefix", "--dir", "--cwd"];

#[derive(Debug)]
pub(crate) struct Call {
    /// Where it runs, if that is known and inside the workspace.
    pub(crate) folder: Option<Folder>,
    pub(super) program: Word,
    pub(super) words: Vec<Word>,
    /// The wrappers and then the program, as far as they are looked up on the gate's `PATH`.
    pub(super) on_path: Vec<Word>,
    wrapper_options: Vec<String>,
}

impl Call {
    /// `None` if `words` hold no command.
    pub(super) fn new(
        mut words: &[Word],
        folder: Option<Folder>,
        mut lookup: Lookup,
    ) -> Option<Self> {
        let mut call = Self {
            folder,
            program: Word::default(),
            words: Vec::new(),
            on_path: Vec::new(),
            wrapper_options: Vec::new(),
        };
        loop {
            let assignments = words.iter().take_while(|word| is_assignment(&word.text));
            words = &words[assignments.count()..];
            let Some((program, rest)) = words.split_first() else {
                return (!call.on_path.is_empty()).then_some(call);
            };
            if lookup == Lookup::Path {
                call.on_path.push(program.clone());
            }
            let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.starts(words)) else {
                call.program = program.clone();
                call.words = rest.to_vec();
                if matches!(call.tool(), "make" | "gmake" | "npm" | "pnpm" | "yarn") {
                    call.follow_folder_options(rest);
                }
                return Some(call);
            };
            if wrapper.lookup == Lookup::Elsewhere {
                lookup = Lookup::Elsewhere;
            }
            words = call.skip(wrapper, words);
        }
    }

    /// The program's file name, or the module of `python -m`.
    pub(crate) fn tool(&self) -> &str {
        python_module(self).unwrap_or(file_name(&self.program.text))
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.text.as_str())
    }

    /// The arguments of [`Self::tool`], without those of an interpreter that starts it.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> {
        let start = python_module(self).or(script_file(self).filter(|_| !self.has("--test")));
        let start = start.and_then(|start| self.arguments().position(|word| word == start));
        self.arguments().skip(start.map_or(0, |at| at + 1))
    }

    /// Whether it is one of `commands`: a program, then arguments that it must have.
    ///
    /// `node bin/jest.js` is a call of `jest`.
    pub(crate) fn is_one_of(&self, commands: &[String]) -> bool {
        let script =
            script_file(self).filter(|path| path.contains("bin/") || path.ends_with(".py"));
        let script = script.map(|path| file_name(path).trim_end_matches(".js"));
        commands.iter().any(|command| {
            let mut words = command.split(' ');
            words.next().is_some_and(|name| name == self.tool() || Some(name) == script)
                && words.all(|word| self.has(word))
        })
    }

    /// Whether it has one of `options`, with or without a value. A trailing `*` makes a prefix.
    pub(crate) fn has_option(&self, options: &[String]) -> bool {
        self.arguments().any(|word| {
            options.iter().any(|option| match option.strip_suffix('*') {
                Some(start) => word.starts_with(start),
                None => word.split('=').next() == Some(option),
            })
        })
    }

    /// The offset at which its last word ends.
    pub(crate) fn end(&self) -> usize {
        self.words.last().unwrap_or(&self.program).span.end
    }

    pub(crate) fn first_argument(&self) -> Option<&str> {
        self.arguments().next()
    }

    pub(crate) fn has(&self, argument: &str) -> bool {
        self.arguments().any(|word| word == argument)
    }

    /// Whether its arguments are all known, and it gets the variables that the gate has.
    pub(crate) fn is_literal(&self) -> bool {
        let clears =
            |option: &String| matches!(option.as_str(), "-" | "-i" | "--ignore-environment");
        !self.wrapper_options.iter().any(clears)
            && !self.arguments().any(|word| word.contains(['$', '`']))
    }

    /// Where `cd target` leads from this call's folder.
    pub(super) fn enter(&self, target: &Word) -> Option<Folder> {
        self.folder.as_ref().filter(|_| !target.expands)?.enter(&target.text)
    }

    /// What is left of `words` after the wrapper and its own arguments.
    fn skip<'a>(&mut self, wrapper: &Wrapper, words: &'a [Word]) -> &'a [Word] {
        let mut end = wrapper.name.len();
        while let Some(option) = words.get(end).filter(|word| word.text.starts_with('-')) {
            self.wrapper_options.push(option.text.clone());
            end += 1 + usize::from(wrapper.valued.contains(&option.text.as_str()));
        }
        let (own, rest) = words.split_at(words.len().min(end + wrapper.operands));
        self.follow_folder_options(own);
        rest
    }

    fn follow_folder_options(&mut self, words: &[Word]) {
        for target in option_values(words, FOLDER_OPTIONS) {
            self.folder = self.enter(&target);
        }
    }
}

/// The values of `options` in `words`, as in `-f value`, `-fvalue` or `--file=value`.
pub(super) fn option_values(words: &[Word], options: &[&str]) -> Vec<Word> {
    let mut values = Vec::new();
    for (index, word) in words.iter().enumerate() {
        for option in options {
            let attached = match word.text.strip_prefix(option) {
                Some("") => {
                    values.extend(words.get(index + 1).cloned());
                    None
                }
                Some(rest) if option.starts_with("--") => rest.strip_prefix('='),
                rest => rest,
            };
            values.extend(attached.map(|text| Word { text: text.to_owned(), ..word.clone() }));
        }
    }
    values
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
