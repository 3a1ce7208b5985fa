//! Finding runners in projects on disk.

mod detect;
mod survey;

use std::fs;

use tempfile::TempDir;

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().expect("a temporary folder");
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a new folder");
        fs::write(path, text).expect("a new file");
    }
    root
}
