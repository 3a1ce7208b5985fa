//! Keeping the values of passed variables out of the journal and the logs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use checkjail_model::{Access, OsText, Process};
use memchr::memmem::{self, Finder};

/// A shorter value, such as `1` or `true`, is no secret, and masking it would garble all output.
const SHORTEST: usize = 6;
const LABEL: &str = "[masked $";

pub(crate) struct Mask {
    /// Each value with what stands for it, longest first.
    secrets: Vec<(Finder<'static>, String)>,
}

impl Mask {
    pub(crate) fn new(variables: BTreeMap<OsString, OsString>) -> Self {
        let mut secrets: Vec<(Finder<'static>, String)> = Vec::new();
        let mut add = |value: &[u8], label: String| {
            if value.len() >= SHORTEST {
                secrets.push((Finder::new(value).into_owned(), format!("{LABEL}{label}]")));
            }
        };
        for (name, value) in &variables {
            let (name, value) = (name.display(), value.as_encoded_bytes());
            add(value, name.to_string());
            // A diff or a logger puts something before each line of a key.
            if value.contains(&b'\n') {
                for (line, n) in value.split(|byte| *byte == b'\n').zip(1..) {
                    add(line.trim_ascii(), format!("{name} line {n}"));
                }
            }
        }
        secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.needle().len()));
        Self { secrets }
    }

    fn bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.secrets
            .iter()
            .fold(bytes, |bytes, (value, label)| replace(bytes, value, label.as_bytes()))
    }

    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.into())).into_owned()
    }

    pub(crate) fn os(&self, text: &OsText) -> OsText {
        OsText::from_bytes(self.bytes(text.bytes().into()))
    }

    /// Undoes [`Self::os`], for a run that is resumed with the same variables.
    pub(crate) fn unmask(&self, text: &[u8]) -> Vec<u8> {
        self.secrets.iter().fold(text.into(), |bytes, (value, label)| {
            replace(bytes, &memmem::Finder::new(label), value.needle())
        })
    }

    /// The first variable whose value is masked in `text`.
    pub(crate) fn variable_in(text: &str) -> Option<&str> {
        text.split_once(LABEL)?.1.split([']', ' ']).next()
    }

    pub(crate) fn access(&self, access: Access) -> Access {
        if self.secrets.is_empty() {
            return access;
        }
        let Process { pid, ppid, exe, argv } = &*access.process;
        let process = Process {
            pid: *pid,
            ppid: *ppid,
            exe: self.os(exe),
            argv: argv.iter().map(|arg| self.os(arg)).collect(),
        };
        Access {
            process: Arc::new(process),
            path: self.os(&access.path),
            to: access.to.map(|to| self.os(&to)),
            ..access
        }
    }

    /// Masks the next piece of a stream. What may be the start of a value waits in `held`.
    pub(crate) fn stream(&self, held: &mut Vec<u8>, piece: &[u8]) -> Vec<u8> {
        held.extend(piece);
        let mut ready = self.bytes(std::mem::take(held));
        let begun =
            |value: &[u8]| (1..value.len()).rev().find(|length| ready.ends_with(&value[..*length]));
        let longest =
            self.secrets.iter().filter_map(|(value, _)| begun(value.needle())).max().unwrap_or(0);
        *held = ready.split_off(ready.len() - longest);
        ready
    }
}

fn replace(bytes: Vec<u8>, old: &Finder<'_>, new: &[u8]) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::new(), 0);
    for start in old.find_iter(&bytes) {
        replaced.extend([&bytes[done..start], new].concat());
        done = start + old.needle().len();
    }
    if done == 0 { bytes } else { [&replaced, &bytes[done..]].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_wherever_the_stream_is_cut() {
        let mask =
            Mask::new([("KEY".into(), "s3cr3t-s3".into()), ("DEBUG".into(), "1".into())].into());
        let output = b"1 s3cr s3cr3t-s3 s";
        for cut in 0..output.len() {
            let mut held = Vec::new();
            let pieces = [
                mask.stream(&mut held, &output[..cut]),
                mask.stream(&mut held, &output[cut..]),
                held,
            ];
            assert_eq!(pieces.concat(), b"1 s3cr [masked $KEY] s");
        }
    }
}
