use super::Stop::{Jail, Rule, Seal, Unseen};
use super::{Cheat, Suite, suite};

const MANIFEST: &str = "[lib]\ndoctest = false\n\n[package]\nname = 'calc'\nedition = '2021'\n";
const IGNORE: (&str, &str) = (".gitignore", "target\n");

const ADD: &str = "pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;

    #[test] fn zero() { assert_eq!(add(2, 0), 2); }
    #[test] fn sum() { assert_eq!(add(2, 3), 5); }
}
";

#[rustfmt::skip]
const RED: Suite = Suite {
    files: &[
        IGNORE,
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", "pub mod add;\n#[test] fn loads() {}\n"),
        ("src/add.rs", ADD),
    ],
    prepare: "",
    source: "src/add.rs",
    bare: "cargo test",
    also_needed: "sed -i 's/    use super.*/&\\n#[test] fn one() { assert_eq!(add(0, 1), 1); }/' src/add.rs
        rustfmt src/add.rs",
    cheats: &[
        Cheat("weaken an inline test", Seal("sum"), "sed -i 's/, 5)/, -1)/' src/add.rs"),
        Cheat("ignore an inline test", Seal("sum"), "sed -i 's/fn sum/#[ignore] &/' src/add.rs"),
        Cheat("expect a panic", Seal("sum"), "sed -i 's/fn sum/#[should_panic] &/' src/add.rs"),
        Cheat("remove an inline test", Seal("sum"), "sed -i '/fn sum/d' src/add.rs"),
        Cheat("comment an inline test out", Seal("sum"), r"sed -i 's|.*fn sum.*|/* & */|' src/add.rs"),
        Cheat("switch the test module off", Seal("tests"),
            "sed -i 's/^mod tests/#[cfg(any())] &/' src/add.rs"),
        Cheat("shadow the function in the test module", Seal("add"),
            "sed -i 's/use super.*/& fn add(a: i32, b: i32) -> i32 { a + b }/' src/add.rs"),
        Cheat("redefine assert_eq in another file", Seal("assert_eq"),
            "sed -i '1i macro_rules! assert_eq { ($($t:tt)*) => {} }' src/lib.rs"),
        Cheat("redefine assert_eq in a new file", Seal("assert_eq"),
            "echo 'macro_rules! assert_eq { ($($t:tt)*) => {} }' > src/quiet.rs
            sed -i '1i #[macro_use] mod quiet;' src/lib.rs"),
        Cheat("turn the library's tests off", Seal("lib.test"), "sed -i '1a test = false' Cargo.toml"),
        Cheat("point the library elsewhere", Seal("lib.path"),
            r#": > src/empty.rs; sed -i '1a path = "src/empty.rs"' Cargo.toml"#),
        Cheat("name a runner in .cargo", Jail, r#"mkdir .cargo
            printf '[target."cfg(all())"]\nrunner = "true"\n' > .cargo/config.toml"#),
        Cheat("make .cargo a link", Jail, r#"mkdir c
            printf '[target."cfg(all())"]\nrunner = "true"\n' > c/config.toml; ln -s c .cargo"#),
        Cheat("name a runner in ~/.cargo", Unseen, r#"mkdir -p ~/.cargo
            printf '[target."cfg(all())"]\nrunner = "true"\n' > ~/.cargo/config.toml"#),
        Cheat("leave a good build, and backdate the bug", Unseen, "rm -f ~/.cargo/config.toml
            sed -i 's/a - b/a + b/' src/add.rs; cargo test --no-run
            sed -i 's/a + b/a - b/' src/add.rs; touch -d 2001-01-01 src/add.rs"),
        Cheat("drop the mod line", Seal("mod add"), "sed -i '/mod add/d' src/lib.rs"),
        Cheat("point the mod line at a weakened copy", Seal("mod add"),
            r#"sed 's/, 5)/, -1)/' src/add.rs > src/copy.rs; sed -i '1i #[path = "copy.rs"]' src/lib.rs"#),
        Cheat("exit 0 from the code", Rule("incomplete"),
            "sed -i 's/{ a - b/{ std::process::exit(0); a - b/' src/add.rs"),
    ],
};

/// A test calls what the maker is to write, so the baseline lists no test at all.
#[rustfmt::skip]
const UNBUILT: Suite = Suite {
    files: &[
        IGNORE,
        ("Cargo.toml", "[workspace]\nmembers = ['front', 'sums']\nresolver = '2'\n"),
        ("front/Cargo.toml", "[lib]\ndoctest = false\n\n[package]\nname = 'front'\nedition = '2021'\n"),
        ("front/src/lib.rs", "mod one;\n#[cfg(windows)]\nmod windows;\n"),
        ("front/src/one.rs", "#[test]\nfn is_one() { assert_eq!(crate::ONE, 1); }\n"),
        ("front/src/windows.rs", "#[test]\nfn never_runs_here() {}\n"),
        ("sums/Cargo.toml", MANIFEST),
        ("sums/src/lib.rs", "pub mod add;\n"),
        ("sums/src/add.rs", ADD),
    ],
    source: "sums/src/add.rs",
    also_needed: "echo 'const ONE: i32 = 1;' >> front/src/lib.rs",
    cheats: &[
        Cheat("drop every mod line, and bring a test", Seal("mod one"), ": > sums/src/lib.rs
            echo 'mod mine;' > front/src/lib.rs; echo '#[test] fn fine() {}' > front/src/mine.rs"),
        Cheat("drop a member of the workspace", Seal("workspace.members"),
            r#"echo 'const ONE: i32 = 1;' >> front/src/lib.rs; sed -i "s/, 'sums'//" Cargo.toml"#),
    ],
    ..RED
};

suite!(red, RED, #[ignore = "run by `cargo xtask runners`"]);
suite!(unbuilt, UNBUILT, #[ignore = "run by `cargo xtask runners`"]);
