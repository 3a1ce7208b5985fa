//! Reading and editing INI.
//!
//! pytest reads these files with iniconfig, and most other tools with configparser. A line that
//! the two would read differently is an error here, since it could hide an option from one.

use std::collections::BTreeMap;
use std::ops::Range;

use super::pattern::{Pattern, Segment};
use super::value::Value;
use crate::error::Syntax;
use crate::text::{Edit, apply};

const COMMENT: [char; 2] = ['#', ';'];

/// Python's `splitlines` ends a line at each of these too.
const RARE_LINE_ENDS: [char; 9] =
    ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

/// Fits a key to INI, where configparser ignores the case of an option's name.
pub(super) fn adapt(pattern: Pattern) -> Result<Pattern, &'static str> {
    match pattern.0.as_slice() {
        [_] => Ok(pattern),
        [section, option] => Ok(Pattern(vec![section.clone(), option.lowercase()])),
        _ => Err("an INI key is `section` or `section.option`; quote a name that holds a dot"),
    }
}

/// The options of `[DEFAULT]` that reach the frozen key, if its section exists to inherit them.
pub(super) fn inherited(pattern: &Pattern, file: &Value) -> Option<Pattern> {
    let (section, option) = pattern.0.split_first()?;
    let exists = file.children().keys().any(|name| section.matches(name));
    exists.then(|| Pattern([&[Segment::literal("DEFAULT")], option].concat()))
}

struct Section<'a> {
    /// From the header to the end of the last option.
    lines: Range<usize>,
    /// By name, in lower case.
    options: BTreeMap<String, Setting<'a>>,
}

struct Setting<'a> {
    lines: Range<usize>,
    indent: usize,
    name: &'a str,
    value: Vec<&'a str>,
}

#[derive(Default)]
struct File<'a> {
    sections: BTreeMap<&'a str, Section<'a>>,
    last_section: &'a str,
    last_option: String,
}

impl<'a> File<'a> {
    fn parse(text: &'a str) -> Result<Self, Syntax> {
        let mut file = Self::default();
        let mut start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let range = start..start + line.len();
            start = range.end;
            file.add(line, range).map_err(|reason| Syntax::at_line(number, reason))?;
        }
        Ok(file)
    }

    fn add(&mut self, line: &'a str, lines: Range<usize>) -> Result<(), &'static str> {
        let content = line.trim();
        if !content.is_empty() && line.trim_end().contains(RARE_LINE_ENDS) || line.contains('\x1f')
        {
            return Err("a control character that only some readers take as a line end or space");
        }
        if content.is_empty() || content.starts_with(COMMENT) {
            return Ok(());
        }
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();

        if let Some(section) = self.sections.get_mut(self.last_section)
            && let Some(setting) = section.options.get_mut(&self.last_option)
            && indent > setting.indent
        {
            setting.value.push(content);
            setting.lines.end = lines.end;
            section.lines.end = lines.end;
            Ok(())
        } else if let Some(header) = content.strip_prefix('[') {
            self.add_section(header, lines)
        } else {
            let (name, value) = content.split_once(['=', ':']).ok_or("expected `name = value`")?;
            self.add_setting(Setting {
                lines,
                indent,
                name: name.trim(),
                value: vec![value.trim()],
            })
        }
    }

    fn add_section(&mut self, header: &'a str, lines: Range<usize>) -> Result<(), &'static str> {
        let (name, after) = header.rsplit_once(']').ok_or("a section header is never closed")?;
        if name.contains(COMMENT) || !(after.is_empty() || after.trim_start().starts_with(COMMENT))
        {
            return Err("a section header that readers disagree on");
        }
        self.last_section = name;
        let section = Section { lines, options: BTreeMap::new() };
        self.sections.insert(name, section).map_or(Ok(()), |_| Err("the section is repeated"))
    }

    fn add_setting(&mut self, setting: Setting<'a>) -> Result<(), &'static str> {
        let section =
            self.sections.get_mut(self.last_section).ok_or("an option before any section")?;
        section.lines.end = setting.lines.end;
        self.last_option = setting.name.to_lowercase();
        let earlier = section.options.insert(self.last_option.clone(), setting);
        earlier.map_or(Ok(()), |_| Err("the option is repeated"))
    }

    fn lines(&self, path: &[String]) -> Option<Range<usize>> {
        let section = self.sections.get(path.first()?.as_str())?;
        match path.get(1) {
            Some(option) => Some(section.options.get(option)?.lines.clone()),
            None => Some(section.lines.clone()),
        }
    }
}

pub(super) fn read(text: &str) -> Result<Value, Syntax> {
    let setting = |(key, setting): (String, Setting)| {
        // The spelling is part of the value, because iniconfig does mind the case.
        let value = setting.value.join("\n");
        (key, Value::Text(format!("{} = {}", setting.name, value.trim_start())))
    };
    let section = |(name, section): (&str, Section)| {
        (name.into(), Value::Table(section.options.into_iter().map(setting).collect()))
    };
    Ok(Value::Table(File::parse(text)?.sections.into_iter().map(section).collect()))
}

pub(super) fn restore(sealed: &str, now: &str, paths: &[&[String]]) -> Result<String, Syntax> {
    let [sealed, now] =
        [sealed, now].map(|text| format!("{}\n", text.strip_suffix('\n').unwrap_or(text)));
    let (sealed_file, now_file) = (File::parse(&sealed)?, File::parse(&now)?);
    let mut edits = Vec::new();
    let mut new_sections: BTreeMap<&str, String> = BTreeMap::new();
    for path in paths {
        let wanted = sealed_file.lines(path).map_or("", |lines| &sealed[lines]);
        match (now_file.lines(path), now_file.lines(&path[..1])) {
            (Some(lines), _) => edits.push(Edit::replace(lines, wanted)),
            (None, Some(section)) => edits.push(Edit::insert(section.end, wanted)),
            (None, None) => {
                let header = || {
                    if path.len() > 1 { format!("[{}]\n", path[0]) } else { String::new() }
                };
                *new_sections.entry(&path[0]).or_insert_with(header) += wanted;
            }
        }
    }
    edits.extend(new_sections.values().map(|text| Edit::insert(now.len(), format!("\n{text}"))));
    Ok(apply(&now, edits))
}
