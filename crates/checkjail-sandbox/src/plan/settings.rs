//! The user's tool settings, and what is left of them without their credentials.

use std::path::Path;

use checkjail_model::text;
use checkjail_policy::{HomeRules, Host, Named, Route};
use checkjail_tree::files;

use super::survey::Found;

const LARGEST: usize = 256 << 10;

pub(crate) struct Setting {
    pub(crate) found: Found,
    /// What to show in its place, if it holds a credential.
    pub(crate) redacted: Option<String>,
}

/// The text of a small file of settings.
pub(super) fn read(path: &Path) -> Option<String> {
    Some(text::decode(&files::read_untrusted(path, LARGEST).ok()?).into_owned())
}

/// Those that exist, and the files that they include.
pub(super) fn find(rules: &HomeRules, host: &Host) -> Vec<Setting> {
    let mut waiting: Vec<Named> = rules.settings.clone();
    let mut settings: Vec<Setting> = Vec::new();
    while let Some(Named { path, origin }) = waiting.pop() {
        let is_new = |route: &Route| settings.iter().all(|it| it.found.route.end != route.end);
        let Some(route) = Route::of_file_or_folder(&path).filter(is_new) else { continue };
        let text: String = read(&route.end).unwrap_or_default();
        let included = |line: &str| {
            let (key, value) = line.split_once(['=', ':'])?;
            rules.includes.iter().find(|known| key.trim().eq_ignore_ascii_case(known))?;
            let named = path.parent()?.join(host.expand(value.trim().trim_matches(['"', '\'']))?);
            let origin = format!("{}, which includes it", path.display());
            named.is_file().then_some(Named { path: named, origin })
        };
        waiting.extend(text.lines().filter_map(included));
        let redacted = redact(&text, &rules.credentials);
        settings.push(Setting { found: Found { route, origin }, redacted });
    }
    settings
}

/// `None` if there is nothing to take out.
fn redact(text: &str, words: &[String]) -> Option<String> {
    let lines = text.split_inclusive('\n').map(without_logins).filter(|line| {
        // A URL may have such a word in it, as the name of a package or folder.
        let (key, _) = line.split_once("://").unwrap_or((line, ""));
        let (key, query) = (key.to_lowercase(), line.split_once('?').unwrap_or_default().1);
        let is_credential = words.iter().any(|word| key.contains(word) || query.contains(word));
        // Without its heading, what follows would belong to the section before.
        !is_credential || line.starts_with('[') || !line.contains(['=', ':'])
    });
    Some(lines.collect::<String>()).filter(|redacted| redacted != text)
}

/// Takes `user:password@` out of each web address. A user's name may be a token by itself.
fn without_logins(line: &str) -> String {
    let mut pieces = line.split("://");
    let mut kept: String = pieces.next().unwrap_or_default().into();
    for piece in pieces {
        let authority = piece.split(['/', ' ', '"', '\'']).next().unwrap_or_default();
        let login = authority.rfind('@').filter(|_| !kept.ends_with("ssh"));
        kept.extend(["://", &piece[login.map_or(0, |end| end + 1)..]]);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        let words = ["token".into(), "password".into()];
        for (before, after) in [
            ("[github]\r\n\tToken = a\r\n\tuser = me\r\n", Some("[github]\r\n\tuser = me\r\n")),
            ("url = https://me:p@ss@host/@scope\n", Some("url = https://host/@scope\n")),
            ("[url \"https://a@host/token\"]\n", Some("[url \"https://host/token\"]\n")),
            ("url = https://host/simple?token=a\n", Some("")),
            ("email = me@host\nurl = ssh://git@host/tokenizers\n*.token\n", None),
        ] {
            assert_eq!(redact(before, &words).as_deref(), after, "{before}");
        }
    }
}
