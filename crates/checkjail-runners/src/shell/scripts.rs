//! Tells the script that an interpreter runs from the arguments that it passes on.

use super::call::{Call, file_name, option_values};
use super::lex::Word;

struct Interpreter {
    /// Without a version suffix.
    names: &'static [&'static str],
    /// Options after which no script file follows.
    inline: &'static [&'static str],
    /// Options that take the next word as their value.
    valued: &'static [&'static str],
    /// Those of `valued` whose value is code that runs first.
    preload: &'static [&'static str],
    /// Whether `-ec` means `-e -c`.
    groups_options: bool,
}

const SHELL: Interpreter = Interpreter {
    names: &["sh", "bash", "dash", "zsh", "ksh", "ash", ".", "source"],
    // With `-n` the file is only parsed, so it is the gate's subject.
    inline: &["-c", "-s", "-n"],
    valued: &["-o", "-O", "--rcfile"],
    preload: &[],
    groups_options: true,
};

const PYTHON: Interpreter = Interpreter {
    names: &["python", "pypy"],
    inline: &["-c", "-m"],
    valued: &["-W", "-X"],
    preload: &[],
    groups_options: true,
};

#[rustfmt::skip]
const INTERPRETERS: &[Interpreter] = &[
    SHELL,
    PYTHON,
    Interpreter {
        names: &["node", "nodejs", "tsx", "ts-node"],
        inline: &["-e", "--eval", "-p", "--print", "-c", "--check", "--test", "--run"],
        valued: &["-r", "--require", "--import", "--loader", "-C", "--conditions", "--env-file"],
        preload: &["-r", "--require", "--import", "--loader"],
        groups_options: false,
    },
    Interpreter {
        names: &["ruby", "perl"],
        inline: &["-e", "-E", "-c", "-S", "-ne", "-pe", "-wc"],
        valued: &["-I", "-r"],
        preload: &["-r"],
        groups_options: false,
    },
    Interpreter {
        names: &["php", "lua", "Rscript"],
        inline: &["-r", "-e", "-l"],
        valued: &["-d"],
        preload: &[],
        groups_options: false,
    },
];

/// What an interpreter is told to run.
enum Subject<'a> {
    File(&'a Word),
    /// One of its `inline` options, and the operand after that.
    Inline(&'static str, Option<&'a Word>),
    Stdin,
}

impl Interpreter {
    fn is_program_of(&self, call: &Call) -> bool {
        let name = file_name(&call.program.text);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        self.names.contains(&name) || self.names.contains(&unversioned)
    }

    /// The interpreter's own options, and what follows them.
    fn read<'a>(&self, words: &'a [Word]) -> (&'a [Word], Subject<'a>) {
        let mut index = 0;
        while let Some(word) = words.get(index) {
            let (options, rest) = words.split_at(index);
            if word.text == "-" {
                break;
            } else if !word.text.starts_with('-') {
                return (options, Subject::File(word));
            } else if let Some(option) = self.find(self.inline, &word.text) {
                let operand = rest.iter().find(|word| !word.text.starts_with('-'));
                return (options, Subject::Inline(option, operand));
            }
            index += 1 + usize::from(self.find(self.valued, &word.text).is_some());
        }
        (words, Subject::Stdin)
    }

    /// The one of `options` that `word` is, or ends in if it is a group such as `-euo`.
    fn find(&self, options: &[&'static str], word: &str) -> Option<&'static str> {
        let is_group = self.groups_options
            && word[1..].chars().all(|c| c.is_ascii_alphabetic())
            && !self.valued.iter().any(|option| word.starts_with(option));
        let matches = |option: &&str| word == *option || (is_group && word.ends_with(&option[1..]));
        options.iter().copied().find(matches)
    }

    fn operand_of<'a>(&self, call: &'a Call, option: &str) -> Option<&'a Word> {
        match self.is_program_of(call).then(|| self.read(&call.words))? {
            (_, Subject::Inline(found, Some(operand))) if found == option => Some(operand),
            _ => None,
        }
    }
}

/// The text of `sh -c TEXT`.
pub(super) fn inline_script(call: &Call) -> Option<&Word> {
    SHELL.operand_of(call, "-c")
}

/// The module of `python -m MODULE`.
pub(super) fn python_module(call: &Call) -> Option<&str> {
    PYTHON.operand_of(call, "-m").map(|module| module.text.as_str())
}

/// The file of `sh FILE`, `python FILE` and the like.
pub(super) fn script_file(call: &Call) -> Option<&str> {
    match INTERPRETERS.iter().find(|it| it.is_program_of(call))?.read(&call.words) {
        (_, Subject::File(file)) => Some(&file.text),
        _ => None,
    }
}

impl Call {
    /// The files that it executes, as paths from the workspace root.
    pub(crate) fn scripts(&self) -> Vec<String> {
        scripts(self)
    }
}

fn scripts(call: &Call) -> Vec<String> {
    let mut files = Vec::new();
    // Without a slash, a program is looked up on PATH, except by `uv run check.py`.
    if call.program.text.contains('/') || call.program.text.ends_with(".py") {
        files.push(call.program.clone());
    }
    if let Some(interpreter) = INTERPRETERS.iter().find(|it| it.is_program_of(call)) {
        let (options, subject) = interpreter.read(&call.words);
        let preloads = option_values(options, interpreter.preload).into_iter();
        // Any other value names an installed package.
        files.extend(preloads.filter(|file| file.text.starts_with('.')));
        if let Subject::File(file) = subject {
            files.push(file.clone());
        }
    } else if matches!(call.tool(), "make" | "gmake" | "awk" | "gawk") {
        files.extend(option_values(&call.words, &["-f", "--file", "--makefile"]));
    }
    files.iter().filter_map(|file| locate(call, file)).collect()
}

fn locate(call: &Call, file: &Word) -> Option<String> {
    if file.expands || matches!(file.text.as_str(), "" | "-") {
        None
    } else if file.text.starts_with('/') || call.folder.as_ref()?.is_root() {
        Some(file.text.clone())
    } else {
        Some(call.enter(file)?.as_str().to_owned())
    }
}
