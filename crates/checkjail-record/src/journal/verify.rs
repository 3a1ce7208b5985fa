//! Holding a journal against its head.

use std::io;

use crate::journal::{Head, Journals, Reader};

/// What became of a journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Integrity {
    /// The run ended, and all its records are as it wrote them.
    Intact(u64),
    /// The run is going on. The records so far are as it wrote them.
    Live(u64),
    /// The run was killed. The records that it wrote are as it wrote them.
    Crashed(u64),
    /// A record was edited, dropped, cut or added.
    Broken(String),
}

impl Journals {
    /// Reads the whole chain.
    pub fn verify(&self, run: &str) -> io::Result<Integrity> {
        match self.read(run) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(match self.stored_head(run) {
                    Some(_) => Integrity::Broken("it is missing".into()),
                    None => Integrity::Crashed(0),
                })
            }
            reader => self.verify_rest(run, reader?),
        }
    }

    /// The same, going on from where `reader` has got to.
    pub fn verify_rest(&self, run: &str, mut reader: Reader) -> io::Result<Integrity> {
        // In this order, so that a run that ends meanwhile is never taken for a crash or a cut.
        let is_live = self.is_live(run);
        let stored = self.stored_head(run);
        loop {
            let Head { seq, hash } = &reader.head;
            if stored.as_ref().is_some_and(|it| it.head.seq == *seq && it.head.hash != *hash) {
                let why = format!("the chain was rewritten at or before record {seq}");
                return Ok(Integrity::Broken(why));
            }
            match reader.next() {
                None => break,
                Some(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    return Ok(Integrity::Broken(error.to_string()));
                }
                Some(other) => drop(other?),
            }
        }
        let records = reader.head.seq;
        Ok(match stored {
            // The head is first stored just after the first record.
            None if records > 1 && !is_live => Integrity::Broken("its head is missing".into()),
            Some(stored) if stored.head.seq > records => Integrity::Broken(format!(
                "it was cut: it ends at record {records}, and had {}",
                stored.head.seq
            )),
            _ if is_live => Integrity::Live(records),
            Some(stored) if stored.closed && (records > stored.head.seq || reader.is_torn()) => {
                Integrity::Broken(format!(
                    "something was added after its last record, {}",
                    stored.head.seq
                ))
            }
            Some(stored) if stored.closed => Integrity::Intact(records),
            _ => Integrity::Crashed(records),
        })
    }
}

#[cfg(test)]
mod tests {
    use checkjail_model::{Ending, Event};

    use super::*;

    fn journal_of(
        events: &[Event],
        edit: impl FnOnce(String) -> String,
    ) -> (Integrity, Journals, String, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let journals = Journals::at(folder.path().into());
        let mut writer = journals.create().unwrap();
        let run = writer.run().to_owned();
        writer.append(&Event::LapStarted { n: 1, prompt: "first".into() }).unwrap();
        events.iter().for_each(|event| writer.append(event).unwrap());
        drop(writer);
        let path = journals.journal(&run);
        std::fs::write(&path, edit(std::fs::read_to_string(&path).unwrap())).unwrap();
        (journals.verify(&run).unwrap(), journals, run, folder)
    }

    fn ended(edit: impl FnOnce(String) -> String) -> Integrity {
        journal_of(&[Event::Notice("second".into()), Event::Ended(Ending::default())], edit).0
    }

    fn without_line(text: &str, gone: usize) -> String {
        text.split_inclusive('\n')
            .enumerate()
            .filter(|(index, _)| *index != gone)
            .map(|(_, line)| line)
            .collect()
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let broken = |why: &str| Integrity::Broken(why.into());
        assert_eq!(ended(|text| text), Integrity::Intact(3));
        assert_eq!(ended(|text| text.replace("second", "other")), broken("record 2 was edited"));
        assert_eq!(
            ended(|text| without_line(&text, 1)),
            broken("record 2 was dropped: record 3 stands in its place")
        );
        assert_eq!(
            ended(|text| without_line(&text, 2)),
            broken("it was cut: it ends at record 2, and had 3")
        );
        assert_eq!(
            ended(|text| text + "{"),
            broken("something was added after its last record, 3")
        );
    }

    #[test]
    fn a_sound_chain_that_is_not_the_one_written_differs_from_the_head() {
        let end = Event::Ended(Ending::default());
        let (_, journals, run, _folder) = journal_of(std::slice::from_ref(&end), |text| text);
        let forged = std::fs::read_to_string(journals.journal(&run)).unwrap();
        let why = "the chain was rewritten at or before record 2";
        assert_eq!(journal_of(&[end], |_| forged).0, Integrity::Broken(why.into()));
    }

    #[test]
    fn a_torn_last_record_is_a_crash_and_the_run_can_go_on() {
        let (found, journals, run, _folder) =
            journal_of(&[Event::Notice("second".into())], |text| text[..text.len() - 9].into());
        assert_eq!(found, Integrity::Crashed(1));
        journals.reopen(&run).unwrap().append(&Event::Ended(Ending::default())).unwrap();
        assert_eq!(journals.verify(&run).unwrap(), Integrity::Intact(2));
    }
}
