//! Finding runners in projects on disk.

mod choose;
mod detect;
mod sealed;
mod survey;

use std::path::Path;
use std::{fs, io};

use checkjail_runners::{Catalog, Survey};
use tempfile::TempDir;

fn survey(root: &Path) -> io::Result<Survey> {
    Catalog::built_in().survey(root)
}

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().expect("a temporary folder");
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a new folder");
        fs::write(path, text).expect("a new file");
    }
    root
}
